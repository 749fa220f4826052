//! Finds declarations among tokens, and changes tokens in place. It takes any tokens: what is wrong
//! with them is for glslang to say.

use std::collections::BTreeMap;
use std::ops::Range;

use super::token::{Token, text_at};
use crate::lexer::is_word;

/// A name with its type: a variable, a member, a parameter or a function.
#[derive(Clone)]
pub(super) struct Declarator {
    /// Where its type is named. For a structure that is defined on the spot, that is before the brace.
    pub kind: usize,
    pub name: usize,
    /// What stands between each pair of square brackets, outermost array first.
    pub lengths: Vec<Range<usize>>,
    pub initialiser: Range<usize>,
    /// Where the structure or block of which it is a member is named.
    pub owner: Option<usize>,
}

/// The position of the bracket that closes the one at `open`, or else the end.
pub(super) fn closing(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += nesting(token);
        depth == 0
    };
    tokens[open..].iter().position(closes).map_or(tokens.len(), |at| open + at)
}

fn nesting(token: &Token) -> i32 {
    match &*token.text {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// The position of the comma, semicolon or bracket that ends the expression at `start`.
pub(super) fn expression_end(tokens: &[Token], start: usize) -> usize {
    let mut at = start;
    while let Some(token) =
        tokens.get(at).filter(|it| nesting(it) >= 0 && !it.is(",") && !it.is(";"))
    {
        at = if nesting(token) > 0 { closing(tokens, at) + 1 } else { at + 1 };
    }
    at.min(tokens.len())
}

/// The insides of the square brackets from `at` on, and the position after them.
pub(super) fn subscripts(tokens: &[Token], mut at: usize) -> (Vec<Range<usize>>, usize) {
    let mut insides = Vec::new();
    while text_at(tokens, at) == "[" {
        insides.push(at + 1..closing(tokens, at));
        at = insides[insides.len() - 1].end + 1;
    }
    (insides, at)
}

/// The statement or member that holds position `at`, from its qualifiers to before its semicolon.
pub(super) fn statement(tokens: &[Token], at: usize) -> Range<usize> {
    let is_boundary = |it: &Token| matches!(&*it.text, ";" | "{" | "}") || it.text.starts_with('#');
    let mut end = expression_end(tokens, at);
    while text_at(tokens, end) == "," {
        end = expression_end(tokens, end + 1);
    }
    tokens[..at].iter().rposition(is_boundary).map_or(0, |before| before + 1)..end
}

pub(super) fn is_precision(token: &str) -> bool {
    matches!(token, "lowp" | "mediump" | "highp")
}

/// Two words in a row occur only in a declaration, apart from these.
fn can_be_type(token: &str) -> bool {
    is_word(token) && !matches!(token, "return" | "else" | "do" | "case" | "struct")
}

fn declarators(tokens: &[Token]) -> Vec<Declarator> {
    let (mut found, mut owners) = (Vec::new(), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        let kind = match &*token.text {
            "{" => {
                owners.push(at.checked_sub(1).filter(|&name| can_be_type(&tokens[name].text)));
                continue;
            }
            "}" => owners.pop().flatten(),
            word => can_be_type(word).then_some(at),
        };
        let Some(kind) = kind else { continue };
        let (of_type, mut name) = subscripts(tokens, at + 1);
        while is_word(text_at(tokens, name)) {
            let (mut lengths, after) = subscripts(tokens, name + 1);
            let initialiser = match text_at(tokens, after) {
                "=" => after + 1..expression_end(tokens, after + 1),
                ";" | "," | ")" | "(" => after..after,
                _ => break,
            };
            lengths.extend_from_slice(&of_type);
            let (end, owner) = (initialiser.end, owners.last().copied().flatten());
            found.push(Declarator { kind, name, lengths, initialiser, owner });
            name = if text_at(tokens, end) == "," { end + 1 } else { break };
        }
    }
    found
}

/// A source with the changes that are to be made to it. Positions stay those of the original.
pub(super) struct Edits {
    pub tokens: Vec<Token>,
    pub declarators: Vec<Declarator>,
    /// What goes before the source, in whole lines.
    pub prelude: String,
    replacements: BTreeMap<usize, Vec<Piece>>,
}

pub(super) enum Piece {
    Text(String),
    /// These tokens of the original.
    Copy(Range<usize>),
}

impl From<&str> for Piece {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl Edits {
    pub fn new(tokens: Vec<Token>) -> Self {
        let declarators = declarators(&tokens);
        Self { tokens, declarators, prelude: String::new(), replacements: BTreeMap::new() }
    }

    pub fn text(&self, at: usize) -> &str {
        text_at(&self.tokens, at)
    }

    pub fn has_qualifier(&self, declarator: &Declarator, qualifier: &str) -> bool {
        let start = statement(&self.tokens, declarator.kind).start;
        let before = &self.tokens[start..declarator.kind];
        // After an open bracket, it is a parameter.
        before.iter().map(nesting).sum::<i32>() == 0 && before.iter().any(|it| it.is(qualifier))
    }

    pub fn replace(&mut self, range: Range<usize>, pieces: impl IntoIterator<Item = Piece>) {
        self.replacements.extend(range.clone().map(|at| (at, Vec::new())));
        self.replacements.insert(range.start, pieces.into_iter().collect());
    }

    pub fn insert_after(&mut self, at: usize, pieces: impl IntoIterator<Item = Piece>) {
        self.replacements.entry(at).or_insert_with(|| vec![Piece::Copy(at..at + 1)]).extend(pieces);
    }

    /// The prelude and the changed tokens.
    pub fn apply(mut self) -> (String, Vec<Token>) {
        if self.replacements.is_empty() {
            return (self.prelude, self.tokens);
        }
        let mut changed = Vec::with_capacity(self.tokens.len());
        for (at, token) in self.tokens.iter().enumerate() {
            for piece in
                self.replacements.remove(&at).unwrap_or_else(|| vec![Piece::Copy(at..at + 1)])
            {
                match piece {
                    Piece::Text(text) => changed.push(Token::new(&text, token.place)),
                    Piece::Copy(range) => {
                        let copies = self.tokens[range].iter();
                        changed.extend(copies.map(|it| Token { place: token.place, ..it.clone() }));
                    }
                }
            }
        }
        (self.prelude, changed)
    }
}
