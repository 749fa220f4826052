//! GLSL's preprocessor.
//!
//! glslang has one, but offers no way to stop it, nor to see its output before the parser does.
//! The limits on a source, and the restating of old GLSL, both need the expanded tokens.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::rc::Rc;

use super::condition;
use super::dialect::{Dialect, is_needless};
use super::macros::Macros;
use super::token::{Fault, Place, Token, text_at};
use crate::lexer::{Lexeme, Lexer, is_word};
use crate::source::{MAX_SOURCE_BYTES, Request, Source, too_large};

const MAX_INCLUDE_DEPTH: usize = 32;
const MAX_INCLUDES: usize = 4096;

/// The state of an `#if` that has not ended.
struct Conditional {
    place: Place,
    is_active: bool,
    /// Whether no later branch can be taken.
    is_settled: bool,
    has_else: bool,
}

pub(super) struct Preprocessor<'a> {
    /// What the numbers of [`Place::file`] stand for.
    pub files: Vec<PathBuf>,
    request: Request<'a>,
    /// Known once the first line has been read.
    dialect: Dialect,
    /// The text of each file. A file can be reached by several paths.
    texts: Vec<Rc<str>>,
    /// The texts that have said `#pragma once`.
    once: HashSet<Rc<str>>,
    bytes: usize,
    macros: Macros,
    /// Text that waits for expansion, since a macro's arguments can span lines and conditionals.
    waiting: Vec<Token>,
    output: Vec<Token>,
}

impl<'a> Preprocessor<'a> {
    pub fn new(source: &Source, request: Request<'a>) -> Self {
        Self {
            files: vec![source.path.to_owned()],
            request,
            dialect: Dialect::default(),
            texts: vec![source.text.into()],
            once: HashSet::new(),
            bytes: source.text.len(),
            macros: Macros::default(),
            waiting: Vec::new(),
            output: Vec::new(),
        }
    }

    /// The source's dialect, and its tokens with only `#extension` and `#pragma` left to do.
    pub fn run(&mut self, source: &Source) -> Result<(Dialect, Vec<Token>), Fault> {
        let mut lexer = Lexer::glsl(source.text, source.first_line);
        let first: Vec<_> =
            lexer.next().into_iter().chain(lexer.take_while(|it| !it.starts_line)).collect();
        let stated = Some(&first[..])
            .filter(|line| line.iter().map(|l| l.text).take(2).eq(["#", "version"]));
        let dialect = match stated {
            Some(line) => {
                let word = |at: usize| line.get(at).map_or("", |lexeme| lexeme.text);
                Dialect::new(word(2), word(3))
            }
            None => Dialect::new(&source.default_version.to_string(), ""),
        };
        let line = stated.map_or(source.first_line, |line| line[0].line);
        let dialect = dialect.map_err(|cause| (Place { file: 0, line }, cause))?;
        for (name, value) in dialect.macros(source.is_for_opengl) {
            self.macros.predefine(&name, value);
        }
        self.dialect = dialect;
        for (name, value) in &self.request.options.defines {
            let (text, place) =
                (format!("{name} {value}"), Place { file: 0, line: source.first_line });
            let lexemes: Vec<_> = Lexer::glsl(&text, 1).collect();
            let tokens: Vec<_> = lexemes.iter().map(|it| Token::new(it.text, place)).collect();
            self.directive("define", &lexemes, &tokens, place)?;
        }
        let text = self.joined(source.text);
        let lexemes: Vec<_> = Lexer::glsl(&text, source.first_line).collect();
        self.file(lexemes.get(stated.map_or(0, <[_]>::len)..).unwrap_or_default(), 0, 0)?;
        self.flush()?;
        Ok((dialect, std::mem::take(&mut self.output)))
    }

    /// `text` with its continued lines joined, and as many empty ones after them. In older versions
    /// the lexer still takes a backslash between two tokens, as drivers do.
    fn joined<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if !self.dialect.continues_lines() || !text.contains("\\\n") {
            return text.into();
        }
        let (mut joined, mut owed) = (String::with_capacity(text.len()), 0);
        for line in text.split_inclusive('\n') {
            match line.strip_suffix("\\\n") {
                Some(start) => (joined, owed) = (joined + start, owed + 1),
                None => joined.extend([line, &"\n".repeat(std::mem::take(&mut owed))]),
            }
        }
        joined.into()
    }

    fn file(&mut self, lexemes: &[Lexeme], file: usize, depth: usize) -> Result<(), Fault> {
        let token = |lexeme: &Lexeme| Token::new(lexeme.text, Place { file, line: lexeme.line });
        let mut open: Vec<Conditional> = Vec::new();
        for line in lexemes.chunk_by(|_, next| !next.starts_line) {
            let is_active = open.last().is_none_or(|conditional| conditional.is_active);
            let place = Place { file, line: line[0].line };
            match line {
                [Lexeme { text: "#", .. }] => {}
                [Lexeme { text: "#", .. }, name, rest @ ..] => {
                    let tokens: Vec<_> = rest.iter().map(token).collect();
                    match name.text {
                        "if" | "ifdef" | "ifndef" => {
                            let holds = is_active && self.holds(name.text, &tokens, place)?;
                            let is_settled = holds || !is_active;
                            open.push(Conditional {
                                place,
                                is_active: holds,
                                is_settled,
                                has_else: false,
                            });
                        }
                        "elif" | "else" | "endif" => {
                            self.branch(&mut open, name.text, &tokens, place)?
                        }
                        _ if !is_active => {}
                        "include" => self.include(rest, place, depth)?,
                        name => self.directive(name, rest, &tokens, place)?,
                    }
                }
                _ if is_active => self.waiting.extend(line.iter().map(token)),
                _ => {}
            }
        }
        open.pop().map_or(Ok(()), |last| Err((last.place, "this #if has no #endif".to_owned())))
    }

    fn branch(
        &self,
        open: &mut Vec<Conditional>,
        name: &str,
        tokens: &[Token],
        place: Place,
    ) -> Result<(), Fault> {
        let last = open.pop().ok_or_else(|| (place, format!("#{name} without #if")))?;
        if name == "endif" {
            return Ok(());
        }
        if last.has_else {
            return Err((place, format!("#{name} after #else")));
        }
        let has_else = name == "else";
        let is_active = !last.is_settled && (has_else || self.holds("if", tokens, place)?);
        let is_settled = last.is_settled || is_active;
        open.push(Conditional { is_active, is_settled, has_else, ..last });
        Ok(())
    }

    fn holds(&self, directive: &str, tokens: &[Token], place: Place) -> Result<bool, Fault> {
        let is_defined = |asker: &str, at: usize| match text_at(tokens, at) {
            name if is_word(name) => Ok(self.macros.contains(name) || name == "__LINE__"),
            _ => Err((place, format!("`{asker}` needs a name"))),
        };
        if directive != "if" {
            return Ok(is_defined(directive, 0)? == (directive == "ifdef"));
        }
        let (mut resolved, mut at) = (Vec::new(), 0);
        while let Some(token) = tokens.get(at) {
            if token.is("defined") {
                let is_bracketed = text_at(tokens, at + 1) == "(" && text_at(tokens, at + 3) == ")";
                let value = is_defined("defined", at + 1 + usize::from(is_bracketed))?;
                resolved.push(Token::new(if value { "1" } else { "0" }, place));
                at += if is_bracketed { 4 } else { 2 };
            } else {
                resolved.push(token.clone());
                at += 1;
            }
        }
        condition::holds(&self.macros.expand(resolved)?).map_err(|cause| (place, cause))
    }

    fn directive(
        &mut self,
        name: &str,
        rest: &[Lexeme],
        tokens: &[Token],
        place: Place,
    ) -> Result<(), Fault> {
        self.flush()?;
        let whole = || format!("#{name} {}", spelling(rest));
        match (name, text_at(tokens, 0)) {
            ("define", _) => {
                let has_parameters = rest.get(1).is_some_and(|l| l.text == "(" && l.is_attached);
                self.macros.define(tokens, has_parameters).map_err(|cause| (place, cause))?;
            }
            ("undef", name) => self.macros.undefine(name),
            ("extension", name) if is_needless(name) => {}
            ("extension", _) => self.output.push(Token::new(&whole(), place)),
            ("pragma", "once") => _ = self.once.insert(self.texts[place.file].clone()),
            // These choose SPIR-V's features.
            ("pragma", word) if word.starts_with("use_") => {
                self.output.push(Token::new(&whole(), place))
            }
            // Errors name the line of the file, whatever `#line` says.
            ("line", _) => {
                let numbers = self.macros.expand(tokens.to_vec())?;
                if let Ok(line) = text_at(&numbers, 0).parse::<u32>() {
                    let next = line as usize + self.dialect.line_after_directive();
                    self.macros.line_shift = next.wrapping_sub(place.line + 1);
                }
                text_at(&numbers, 1)
                    .parse()
                    .into_iter()
                    .for_each(|file| self.macros.predefine("__FILE__", file));
            }
            ("pragma", _) => {}
            ("[", _) => {
                let advice =
                    "is Godot's header; give each stage a file of its own, without that line";
                return Err((place, format!("`#[{}` {advice}", spelling(rest))));
            }
            ("error", _) => return Err((place, whole())),
            ("version", _) => return Err((place, "#version must come first".to_owned())),
            _ => return Err((place, format!("there is no directive #{name}"))),
        }
        Ok(())
    }

    fn include(&mut self, rest: &[Lexeme], place: Place, depth: usize) -> Result<(), Fault> {
        let fault = |cause: String| (place, cause);
        let spelling = spelling(rest);
        let name = spelling.strip_prefix(['"', '<']).and_then(|name| name.strip_suffix(['"', '>']));
        let name = name.ok_or_else(|| fault("#include needs a name in quotes".to_owned()))?;
        let (beside, text) = self.find(name, spelling.starts_with('<'), place).map_err(fault)?;
        if depth == MAX_INCLUDE_DEPTH || self.files.len() > MAX_INCLUDES {
            let limits = format!("{MAX_INCLUDE_DEPTH} deep and {MAX_INCLUDES} in all");
            return Err(fault(format!("#include goes past its limits of {limits}")));
        }
        self.files.push(beside);
        self.texts.push(text.clone());
        self.bytes += text.len();
        if self.bytes > MAX_SOURCE_BYTES {
            return Err(fault(too_large()));
        }
        if self.once.contains(&text) {
            return Ok(());
        }
        self.flush()?;
        let (text, shift) = (self.joined(&text), std::mem::take(&mut self.macros.line_shift));
        self.file(&Lexer::glsl(&text, 1).collect::<Vec<_>>(), self.files.len() - 1, depth + 1)?;
        self.flush()?;
        self.macros.line_shift = shift;
        Ok(())
    }

    /// Looks beside the file that includes: first, or last for a name in angle brackets.
    fn find(
        &self,
        name: &str,
        is_angled: bool,
        place: Place,
    ) -> Result<(PathBuf, Rc<str>), String> {
        let mut paths: Vec<_> =
            self.request.options.include_paths.iter().map(|it| it.join(name)).collect();
        let beside = self.files[place.file].with_file_name("").join(name);
        paths.insert(if is_angled { paths.len() } else { 0 }, beside);
        for path in &paths {
            match (self.request.include)(path) {
                Ok(text) => return Ok((path.clone(), text.into())),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(cause) => return Err(format!("cannot include {}: {cause}", path.display())),
            }
        }
        let tried =
            Vec::from_iter(paths.iter().map(|path| path.display().to_string())).join(" or ");
        Err(format!("cannot include {tried}: there is no such file; name its folder with -I"))
    }

    fn flush(&mut self) -> Result<(), Fault> {
        let expanded = self.macros.expand(std::mem::take(&mut self.waiting))?;
        if let Some(token) = expanded.iter().find(|token| !is_legal(&token.text)) {
            let cause = match token.text.starts_with("/*") {
                true => "this comment does not end".to_owned(),
                false => format!("unexpected {:?}", token.text),
            };
            return Err((token.place, cause));
        }
        self.output.extend(expanded);
        Ok(())
    }
}

/// Whether a token is GLSL, and cannot start a directive or a comment in what glslang reads.
fn is_legal(token: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'#' | b'\\' | b'"');
    let is_string = token.len() > 1 && token.starts_with('"') && !token.contains('\0');
    is_string || token.bytes().all(is_plain) && !token.contains("/*") && !token.contains("//")
}

fn spelling(lexemes: &[Lexeme]) -> String {
    let pieces = lexemes.iter().flat_map(|l| [if l.is_attached { "" } else { " " }, l.text]);
    pieces.collect::<String>().trim_start().replace('\0', " ")
}
