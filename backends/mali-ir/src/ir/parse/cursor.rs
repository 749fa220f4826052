//! Reads the tokens of one line.

/// What is wrong at a byte offset of the text.
pub(super) struct Fault {
    pub(super) offset: usize,
    pub(super) cause: String,
}

pub(super) type Parsed<T> = Result<T, Fault>;

/// The unread part of a line. It never starts with a blank.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    rest: &'a str,
    /// The offset in the whole text at which the line ends.
    end: usize,
}

impl<'a> Cursor<'a> {
    /// `line` has no blanks at its end, which is at offset `end` of the whole text.
    pub(super) fn new(line: &'a str, end: usize) -> Self {
        Self { rest: line.trim_ascii_start(), end }
    }

    /// The lines of `text` that hold more than blanks and a comment.
    pub(super) fn lines(text: &'a str) -> impl Iterator<Item = Cursor<'a>> {
        let mut end = 0;
        let lines = text.split_inclusive('\n').map(move |line| {
            let start = end;
            end += line.len();
            let content = line.trim_ascii_end();
            Cursor::new(content, start + content.len())
        });
        lines.filter(|line| !line.is_at_end())
    }

    pub(super) fn offset(&self) -> usize {
        self.end - self.rest.len()
    }

    pub(super) fn rest(&self) -> &'a str {
        self.rest
    }

    /// What is left after so many bytes.
    pub(super) fn after(mut self, bytes: usize) -> Self {
        self.advance(bytes);
        self
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.rest.is_empty() || self.rest.starts_with("//")
    }

    /// The next byte, or zero at the end.
    pub(super) fn peek(&self) -> u8 {
        self.rest.bytes().next().unwrap_or(0)
    }

    fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_ascii_start();
    }

    /// Consumes `token` if it is next.
    #[inline]
    pub(super) fn eat(&mut self, token: &str) -> bool {
        let found = self.rest.starts_with(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    pub(super) fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub(super) fn expect_end(&self) -> Parsed<()> {
        if self.is_at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// Consumes letters, digits, underscores and the hyphens between them.
    #[inline]
    pub(super) fn word(&mut self) -> &'a str {
        let bytes = self.rest.as_bytes();
        let mut length = 0;
        while let Some(&byte) = bytes.get(length) {
            let joins = || bytes.get(length + 1).is_some_and(u8::is_ascii_alphabetic);
            if !(byte.is_ascii_alphanumeric() || byte == b'_' || (byte == b'-' && joins())) {
                break;
            }
            length += 1;
        }
        let word = &self.rest[..length];
        self.advance(length);
        word
    }

    /// Consumes a word and gives what `meaning` makes of it. If that is nothing, the fault says
    /// that `wanted` was expected.
    #[inline]
    pub(super) fn word_as<T>(
        &mut self,
        wanted: &str,
        meaning: impl FnOnce(&'a str) -> Option<T>,
    ) -> Parsed<T> {
        let start = *self;
        meaning(self.word()).ok_or_else(|| start.expected(wanted))
    }

    pub(super) fn fault(&self, cause: impl Into<String>) -> Fault {
        Fault { offset: self.offset(), cause: cause.into() }
    }

    #[cold]
    pub(super) fn expected(&self, wanted: &str) -> Fault {
        const QUOTED_CHARACTERS: usize = 40;
        if self.is_at_end() {
            return self.fault(format!("expected {wanted}, found the end of the line"));
        }
        let found: String = match self.clone().word() {
            "" => self.rest.chars().take(1).flat_map(char::escape_default).collect(),
            word => word.chars().take(QUOTED_CHARACTERS).collect(),
        };
        self.fault(format!("expected {wanted}, found `{found}`"))
    }
}
