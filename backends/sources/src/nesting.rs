//! Bounds the depth of a source's syntax tree from its tokens alone. glslang and naga walk their
//! trees by recursion, and a stack that overflows cannot be caught.

/// How many brackets can be open at once.
const MAX_BRACKETS: usize = 256;
/// How many operators and branches can lie on one path through a statement.
const MAX_CHAIN: usize = 4096;
/// The items of a list may be a chain of comma operators, but are nearly always a flat table, so
/// this many count as one operator.
const COMMAS_PER_OPERATOR: usize = 16;

/// What lies between a pair of brackets. Depths are counted in commas.
#[derive(Clone, Copy, Default)]
struct Level {
    commas: usize,
    /// The operators and branches since the last comma or statement.
    chain: usize,
    /// The deepest bracket since then.
    inner: usize,
    /// The deepest item before then.
    earlier: usize,
}

impl Level {
    fn depth(&self) -> usize {
        self.commas + self.earlier.max(self.chain + self.inner)
    }

    fn end_item(&mut self) {
        self.earlier = self.earlier.max(self.chain + self.inner);
        (self.chain, self.inner) = (0, 0);
    }

    fn end_statement(&mut self) {
        *self = Self { earlier: self.depth(), ..Self::default() };
    }
}

/// Gives the position of the token that passes a limit, and the cause.
pub(super) fn check<'a>(tokens: impl Iterator<Item = &'a str>) -> Result<(), (usize, String)> {
    let (mut level, mut outer) = (Level::default(), Vec::new());
    let mut tokens = tokens.enumerate().peekable();
    while let Some((at, token)) = tokens.next() {
        match token {
            "(" | "[" | "{" => outer.push(std::mem::take(&mut level)),
            ")" | "]" | "}" => {
                let depth = level.depth();
                level = outer.pop().unwrap_or_default();
                level.inner = level.inner.max(depth);
                level.chain += COMMAS_PER_OPERATOR;
            }
            "," => {
                level.end_item();
                level.commas += 1;
            }
            "else" => level.chain += COMMAS_PER_OPERATOR,
            _ if token.bytes().all(|byte| byte.is_ascii_punctuation()) && token != ";" => {
                level.chain += COMMAS_PER_OPERATOR;
            }
            _ => {}
        }
        let goes_on = |&(_, next): &(usize, &str)| matches!(next, "else" | ",");
        if matches!(token, ";" | "}") && !tokens.peek().is_some_and(goes_on) {
            level.end_statement();
        }
        if outer.len() > MAX_BRACKETS {
            return Err((at, format!("brackets nest deeper than the limit of {MAX_BRACKETS}")));
        }
        if level.depth() > MAX_CHAIN * COMMAS_PER_OPERATOR {
            let limit = format!("the limit of {MAX_CHAIN} operators and branches");
            return Err((at, format!("a statement chains more than {limit}")));
        }
    }
    Ok(())
}
