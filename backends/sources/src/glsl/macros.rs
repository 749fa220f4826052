//! Macros, expanded as in C but within a budget.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

use foldhash::fast::FixedState;

use super::token::{Fault, Place, Token, text_at};
use crate::lexer::is_word;

/// How many bytes of tokens all the expansions of a shader can handle, one more for each token.
const MAX_EXPANSION: usize = 4 << 20;
/// How many expansions can be under way at once.
const MAX_DEPTH: usize = 200;

struct Macro {
    parameters: Option<Vec<Rc<str>>>,
    body: Vec<Token>,
    is_expanding: Cell<bool>,
}

/// What is yet to be scanned.
enum Pending<'a> {
    Token(Token),
    EndOf(&'a Macro),
}

#[derive(Default)]
pub(super) struct Macros {
    defined: HashMap<Rc<str>, Macro, FixedState>,
    /// What `#line` has added to `__LINE__`. It wraps.
    pub line_shift: usize,
    spent: Cell<usize>,
    depth: Cell<usize>,
}

impl Macros {
    pub fn contains(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    pub fn predefine(&mut self, name: &str, value: u32) {
        let body = vec![Token::new(&value.to_string(), Place { file: 0, line: 0 })];
        self.defined
            .insert(name.into(), Macro { parameters: None, body, is_expanding: false.into() });
    }

    /// Takes what follows `#define`.
    pub fn define(&mut self, tokens: &[Token], has_parameters: bool) -> Result<(), String> {
        let Some((name, mut body)) = tokens.split_first().filter(|(name, _)| is_word(&name.text))
        else {
            return Err("#define needs a name".to_owned());
        };
        let mut parameters = None;
        if has_parameters {
            let malformed = || format!("the parameters of `{}` are malformed", name.text);
            let end = body.iter().position(|token| token.is(")")).ok_or_else(malformed)?;
            let names = body[1..end].split(|token| token.is(",")).filter(|_| end > 1);
            let names = names.map(|name| match name {
                [name] if is_word(&name.text) => Ok(name.text.clone()),
                _ => Err(malformed()),
            });
            (parameters, body) = (Some(names.collect::<Result<_, _>>()?), &body[end + 1..]);
        }
        let definition = Macro { parameters, body: body.to_vec(), is_expanding: false.into() };
        self.defined.insert(name.text.clone(), definition);
        Ok(())
    }

    pub fn undefine(&mut self, name: &str) {
        self.defined.remove(name);
    }

    pub fn expand(&self, tokens: Vec<Token>) -> Result<Vec<Token>, Fault> {
        let mut output = Vec::with_capacity(tokens.len());
        let mut pending: Vec<_> = tokens.into_iter().rev().map(Pending::Token).collect();
        while let Some(mut token) = self.next(&mut pending) {
            match self.defined.get(&token.text).filter(|_| !token.is_final) {
                Some(used) if used.is_expanding.get() => token.is_final = true,
                Some(used) if used.parameters.is_none() || opens_call(&pending) => {
                    let arguments = self.arguments(used, &token, &mut pending)?;
                    if self.depth.replace(self.depth.get() + 1) == MAX_DEPTH {
                        let cause = format!("macros nest deeper than the limit of {MAX_DEPTH}");
                        return Err((token.place, cause));
                    }
                    let replacement = self.substitute(used, &arguments, token.place)?;
                    used.is_expanding.set(true);
                    pending.push(Pending::EndOf(used));
                    pending.extend(replacement.into_iter().rev().map(Pending::Token));
                    continue;
                }
                None if token.is("__LINE__") => {
                    token.text = token.place.line.wrapping_add(self.line_shift).to_string().into()
                }
                _ => {}
            }
            output.push(token);
        }
        Ok(output)
    }

    fn next(&self, pending: &mut Vec<Pending>) -> Option<Token> {
        loop {
            match pending.pop()? {
                Pending::Token(token) => return Some(token),
                Pending::EndOf(ended) => {
                    ended.is_expanding.set(false);
                    self.depth.set(self.depth.get() - 1);
                }
            }
        }
    }

    fn arguments(
        &self,
        used: &Macro,
        name: &Token,
        pending: &mut Vec<Pending>,
    ) -> Result<Vec<Vec<Token>>, Fault> {
        let Some(parameters) = &used.parameters else { return Ok(Vec::new()) };
        let fault = |cause: &str| (name.place, format!("the macro `{}` {cause}", name.text));
        let (mut arguments, mut argument, mut open) = (Vec::new(), Vec::new(), 0);
        loop {
            let token = self.next(pending).ok_or_else(|| fault("lacks its closing bracket"))?;
            self.spend(&token)?;
            open += i32::from(token.is("(")) - i32::from(token.is(")"));
            match (&*token.text, open) {
                (")", 0) => break,
                ("(", 1) => {}
                (",", 1) => arguments.push(std::mem::take(&mut argument)),
                _ => argument.push(token),
            }
        }
        if !(parameters.is_empty() && argument.is_empty()) {
            arguments.push(argument);
        }
        if arguments.len() != parameters.len() {
            return Err(fault(&format!(
                "takes {}, not {}, arguments",
                parameters.len(),
                arguments.len()
            )));
        }
        Ok(arguments)
    }

    /// The body of a macro with its arguments in place, expanded unless they are pasted.
    fn substitute(
        &self,
        used: &Macro,
        arguments: &[Vec<Token>],
        place: Place,
    ) -> Result<Vec<Token>, Fault> {
        let mut output: Vec<Token> = Vec::new();
        // Where the tokens of the left side of a `##` start. There may be none.
        let mut left = 0;
        for (at, token) in used.body.iter().enumerate().filter(|(_, token)| !token.is("##")) {
            let [joins_left, joins_right] =
                [at.wrapping_sub(1), at + 1].map(|at| text_at(&used.body, at) == "##");
            let token = Token { place, ..token.clone() };
            self.spend(&token)?;
            let parameter = used.parameters.iter().flatten().position(|name| token.is(name));
            let argument = parameter.map(|parameter| &arguments[parameter]);
            argument.into_iter().flatten().try_for_each(|token| self.spend(token))?;
            let mut piece = match argument {
                Some(argument) if joins_left || joins_right => argument.clone(),
                Some(argument) => self.expand(argument.clone())?,
                None => vec![token],
            };
            if !joins_left {
                left = output.len();
            } else if let (Some(last), Some(first)) = (output[left..].last(), piece.first_mut()) {
                *first = Token::new(&format!("{}{}", last.text, first.text), place);
                self.spend(first)?;
                output.pop();
            }
            output.extend(piece);
        }
        Ok(output)
    }

    fn spend(&self, token: &Token) -> Result<(), Fault> {
        self.spent.set(self.spent.get() + token.text.len() + 1);
        if self.spent.get() > MAX_EXPANSION {
            let limit = MAX_EXPANSION >> 20;
            return Err((token.place, format!("macros expand past the limit of {limit} MiB")));
        }
        Ok(())
    }
}

fn opens_call(pending: &[Pending]) -> bool {
    let next = pending.iter().rev().find(|item| matches!(item, Pending::Token(_)));
    matches!(next, Some(Pending::Token(token)) if token.is("("))
}
