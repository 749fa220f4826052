//! Drops the functions that nothing calls. Engines paste a whole library into each shader, and
//! glslang would spend most of its time on it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::syntax::closing;
use super::token::{Token, text_at};

/// `tokens` must be all of a stage. Overloads stay or go together.
pub(super) fn drop_functions(tokens: Vec<Token>) -> Vec<Token> {
    let mut uncalled = definitions(&tokens);
    let mut is_kept = vec![true; tokens.len()];
    uncalled.values().flatten().for_each(|range| is_kept[range.clone()].fill(false));
    let Some(mut reached) = uncalled.remove("main") else { return tokens };
    // The initialiser of a global can call a function too.
    reached.extend((0..tokens.len()).filter(|&at| is_kept[at]).map(|at| at..at + 1));
    while let Some(range) = reached.pop() {
        is_kept[range.clone()].fill(true);
        let callees = range.filter(|&at| text_at(&tokens, at + 1) == "(");
        reached.extend(callees.filter_map(|at| uncalled.remove(&*tokens[at].text)).flatten());
    }
    // A directive holds for the rest of the source, wherever it stands.
    let kept = tokens
        .into_iter()
        .zip(is_kept)
        .filter(|(it, is_kept)| *is_kept || it.text.starts_with('#'));
    kept.map(|(token, _)| token).collect()
}

/// By name, the definitions that are plainly words, parameters and a body.
fn definitions(tokens: &[Token]) -> BTreeMap<&str, Vec<Range<usize>>> {
    let (mut found, mut start, mut at) = (BTreeMap::<_, Vec<_>>::new(), Some(0), 0);
    while let Some(token) = tokens.get(at) {
        let mut end = if token.is("(") || token.is("{") { closing(tokens, at) } else { at };
        if token.is("(") && text_at(tokens, end + 1) == "{" {
            end = closing(tokens, end + 1);
            if let Some(start) = start.filter(|&start| start < at && end < tokens.len()) {
                found.entry(&*tokens[at - 1].text).or_default().push(start..end + 1);
            }
            start = Some(end + 1);
        } else if token.is(";") {
            start = Some(at + 1);
        } else if end > at {
            start = None;
        }
        at = end + 1;
    }
    found
}
