//! Tokens that know where the user wrote them.

use std::rc::Rc;

/// A line of one of the files of a shader.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Place {
    /// The shader's own file is 0, and those that it includes follow.
    pub file: usize,
    pub line: usize,
}

/// What is wrong with a source, and where.
pub(super) type Fault = (Place, String);

#[derive(Clone, Debug)]
pub(super) struct Token {
    /// A directive that is left to glslang is a single token.
    pub text: Rc<str>,
    /// For a token from a macro, where the macro was used.
    pub place: Place,
    /// Whether it named a macro during that macro's own expansion, and so never expands.
    pub is_final: bool,
}

impl Token {
    pub fn new(text: &str, place: Place) -> Self {
        Self { text: text.into(), place, is_final: false }
    }

    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }
}

/// The text of the token at a position, or nothing outside the list.
pub(super) fn text_at(tokens: &[Token], at: usize) -> &str {
    tokens.get(at).map_or("", |token| &token.text)
}
