//! Splits GLSL or WGSL into words, numbers and punctuation.

/// Longest first, so that the first to match is the right one.
const OPERATORS: [&str; 22] = [
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "^^", "++", "--", "+=", "-=",
    "*=", "/=", "%=", "&=", "|=", "^=", "##",
];

/// One token of a source.
#[cfg_attr(not(feature = "glsl"), expect(dead_code, reason = "only GLSL has directives"))]
#[derive(Clone, Copy, Debug)]
pub(super) struct Lexeme<'a> {
    pub text: &'a str,
    /// Counted from 1.
    pub line: usize,
    /// Whether it is the first of its line, where continued lines are one.
    pub starts_line: bool,
    /// Whether it touches the token before it.
    pub is_attached: bool,
}

/// The tokens of a source. Any text has some: what is wrong with them is for the compiler to say.
pub(super) struct Lexer<'a> {
    rest: &'a str,
    line: usize,
    starts_line: bool,
    /// WGSL's comments nest, and it has neither strings nor continued lines.
    is_wgsl: bool,
}

impl<'a> Lexer<'a> {
    pub fn glsl(text: &'a str, first_line: usize) -> Self {
        Self { rest: text, line: first_line, starts_line: true, is_wgsl: false }
    }

    pub fn wgsl(text: &'a str) -> Self {
        Self { rest: text, line: 1, starts_line: true, is_wgsl: true }
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.line += taken.bytes().filter(|&byte| byte == b'\n').count();
        self.rest = rest;
        taken
    }

    /// The length of the space or comment that comes next.
    fn gap(&self) -> Option<usize> {
        let rest = self.rest;
        match rest.as_bytes() {
            [b'/', b'/', ..] => Some(rest.find('\n').unwrap_or(rest.len())),
            [b'/', b'*', ..] => self.block_comment(),
            [b'\\', b'\n', ..] if !self.is_wgsl => Some(2),
            _ => rest.chars().next().filter(|c| c.is_whitespace()).map(char::len_utf8),
        }
    }

    /// The length of the block comment that comes next, if it ends.
    fn block_comment(&self) -> Option<usize> {
        let (mut at, mut depth) = (2, 1);
        while depth > 0 {
            match self.rest.as_bytes().get(at..at + 2)? {
                b"*/" => (at, depth) = (at + 2, depth - 1),
                b"/*" if self.is_wgsl => (at, depth) = (at + 2, depth + 1),
                _ => at += 1,
            }
        }
        Some(at)
    }

    /// The length of the token that comes next.
    fn token(&self) -> Option<usize> {
        let rest = self.rest;
        let until = |end: Option<usize>| end.unwrap_or(rest.len());
        Some(match rest.as_bytes() {
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            _ if is_word(rest) => until(rest.find(|c: char| !c.is_alphanumeric() && c != '_')),
            [b'"', ..] if !self.is_wgsl => match rest[1..].find(['"', '\n']) {
                Some(at) if rest[1 + at..].starts_with('"') => at + 2,
                _ => 1,
            },
            // A comment that does not end.
            [b'/', b'*', ..] => rest.len(),
            [b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';' | b'.', ..] => 1,
            _ => match OPERATORS.iter().find(|operator| rest.starts_with(*operator)) {
                Some(operator) => operator.len(),
                None => rest.chars().next()?.len_utf8(),
            },
        })
    }

    fn number(&self) -> usize {
        let bytes = self.rest.as_bytes();
        let is_hexadecimal = matches!(bytes, [b'0', b'x' | b'X', ..]);
        let continues = |pair: &&[u8]| match pair {
            [b'e' | b'E', b'+' | b'-'] => !is_hexadecimal,
            _ => pair[1].is_ascii_alphanumeric() || matches!(pair[1], b'.' | b'_'),
        };
        1 + bytes.windows(2).take_while(continues).count()
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Lexeme<'a>;

    fn next(&mut self) -> Option<Lexeme<'a>> {
        let mut is_attached = true;
        while let Some(length) = self.gap() {
            self.starts_line |= self.advance(length) == "\n";
            is_attached = false;
        }
        let (line, starts_line) = (self.line, std::mem::take(&mut self.starts_line));
        Some(Lexeme { text: self.advance(self.token()?), line, starts_line, is_attached })
    }
}

/// Whether a token is a name or a keyword.
pub(super) fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}
