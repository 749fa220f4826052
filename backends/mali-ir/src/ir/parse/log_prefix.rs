//! What a CI system or a logger puts before each line, such as a time stamp.

/// The text before one line, which stands for all of its shape.
///
/// Mesa starts `block3 {` at the margin, so whatever comes before that is the log's. Learning the
/// shape from there serves every logger, where a list of formats would serve a few.
#[derive(Clone, Copy, Default)]
pub(super) struct LogPrefix<'a>(&'a str);

impl<'a> LogPrefix<'a> {
    /// That of the first line in `text` that starts a block, if one does.
    pub fn of(text: &'a str) -> Option<Self> {
        text.lines().find_map(|line| {
            let label = line.trim_end().strip_suffix(" {")?;
            let stem = label.trim_end_matches(|c: char| c.is_ascii_digit());
            stem.strip_suffix("block").filter(|_| stem.len() < label.len()).map(Self)
        })
    }

    /// `line` less its prefix, or all of it if it has none. Its own indentation stays.
    pub fn strip(self, line: &str) -> &str {
        let (mut sample, mut rest) = (self.0.trim_end(), line);
        let gap = self.0.len() - sample.len();
        // Numbers and names vary from line to line, and so does the padding that aligns them.
        while !sample.is_empty() {
            let ((wanted, after_wanted), (found, after_found)) = (token(sample), token(rest));
            let is_word = |token: &str| token.starts_with(char::is_alphanumeric);
            if wanted != found && !(is_word(wanted) && is_word(found)) {
                return line;
            }
            (sample, rest) = (after_wanted, after_found);
        }
        &rest[gap.min(rest.len() - rest.trim_ascii_start().len())..]
    }
}

/// The first word or sign of `text`, and what follows it. A number's fraction is a part of it, as
/// some clocks leave out one that is zero.
fn token(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let starts_fraction =
        |at: usize| text[at..].strip_prefix('.').is_some_and(|it| it.starts_with(char::is_numeric));
    let mut ends =
        text.char_indices().filter(|&(at, c)| !c.is_alphanumeric() && !starts_fraction(at));
    let word = ends.next().map_or(text.len(), |(at, _)| at);
    text.split_at(word.max(text.chars().next().map_or(0, char::len_utf8)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_of_the_same_shape_goes_and_indentation_stays() {
        for (first, later) in [
            ("", ""),
            ("2026-03-31T23:59:59.9999999Z ", "2026-04-01T00:00:00.0000001Z "),
            ("2026-03-31T23:59:59.999999Z 01O ", "2026-04-01T00:00:00.000001Z 01E "),
            ("23:59:59Z ", "23:59:59.5Z "),
            ("[    9.999999] ", "[   10.000001] "),
            ("Mar 31 23:59:59 ", "Apr  1 00:00:00 "),
            ("app-1  | ", "app-1  | "),
            ("[stderr]", "[stderr]"),
        ] {
            let text = format!("starting\n{first}block0 {{\n");
            let prefix = LogPrefix::of(&text).unwrap();
            for line in ["   1 = NOP", "}", ""] {
                assert_eq!(prefix.strip(&format!("{later}{line}")), line, "{first}");
            }
            assert_eq!(prefix.strip("} -> block1"), "} -> block1");
        }
    }
}
