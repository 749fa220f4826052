//! Bounds the work that arrays cause glslang, and completes lengths that it would lose.
//!
//! glslang compares and copies an array item by item, and cannot be stopped. So each use of a whole
//! array counts its items against a limit. An array that is only indexed costs nothing, however long.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::condition;
use super::syntax::{Declarator, Edits, Piece, subscripts};
use super::token::{Fault, Token};

/// The items of all uses of whole arrays and structures.
const MAX_ITEMS: u64 = 1 << 20;
/// What an array that is used whole is held to, where only glslang can work out its length.
const MAX_COMPUTED_LENGTH: u64 = 1024;

#[derive(Default)]
struct Lengths<'a> {
    /// The integer constants. `None` where two of one name differ, or the value is not known here.
    constants: BTreeMap<&'a str, Option<i64>>,
    /// Specialisation constants and what is computed from them. glslang leaves their arrays whole.
    specialised: BTreeSet<&'a str>,
    /// By name: for each number of subscripts, the items that are left. Namesakes give the most.
    items: BTreeMap<&'a str, Vec<u64>>,
    /// The items of each structure.
    structures: BTreeMap<&'a str, u64>,
    /// By name of a variable or structure: the lengths that are not known here.
    computed: BTreeMap<&'a str, Vec<Range<usize>>>,
}

/// What to add to glslang's complaint about a length, which may be one that [`bound`] made negative.
pub(super) fn advice() -> String {
    format!(
        "; where functions compute it and the array is used whole, the limit is {MAX_COMPUTED_LENGTH}"
    )
}

pub(super) fn bound(edits: &mut Edits) -> Result<(), Fault> {
    if edits.declarators.iter().all(|it| it.lengths.is_empty()) {
        return Ok(());
    }
    let mut lengths = Lengths::default();
    if edits.tokens.iter().any(|it| it.text.starts_with("local_size_") && it.text.ends_with("_id"))
    {
        lengths.specialised.insert("gl_WorkGroupSize");
    }
    edits.declarators.iter().for_each(|declarator| lengths.declare(edits, declarator));
    for length in lengths.count_uses(edits)? {
        let (own, limit) =
            (|| Piece::Copy(length.clone()), format!(") <= {MAX_COMPUTED_LENGTH} ? int("));
        edits.insert_after(length.start - 1, ["(".into(), own(), Piece::Text(limit)]);
        edits.replace(length.end..length.end + 1, [") : -1]".into()]);
    }
    // A uniform's initialiser is dropped before it has given the array its length.
    for declarator in edits.declarators.clone() {
        if let Some(length) = declarator.lengths.first().filter(|length| length.is_empty())
            && !declarator.initialiser.is_empty()
            && edits.has_qualifier(&declarator, "uniform")
        {
            let pieces = ["[ (".into(), Piece::Copy(declarator.initialiser), ").length()".into()];
            edits.replace(length.start - 1..length.start, pieces);
        }
    }
    Ok(())
}

impl<'a> Lengths<'a> {
    fn evaluate(&self, tokens: &[Token]) -> Option<i64> {
        let known = |token: &Token| match self.constants.get(&*token.text) {
            Some(&value) => Some(Token::new(&u32::try_from(value?).ok()?.to_string(), token.place)),
            None if token.is("int") || token.is("uint") => Some(Token::new("+", token.place)),
            None => (!crate::lexer::is_word(&token.text)).then(|| token.clone()),
        };
        // In 32 bits, a step outside this range could give anything.
        let range = 0..=i32::MAX.into();
        condition::value(&tokens.iter().map(known).collect::<Option<Vec<_>>>()?, range).ok()
    }

    fn is_specialised(&self, tokens: &[Token]) -> bool {
        tokens.iter().any(|token| self.specialised.contains(&*token.text))
    }

    fn declare(&mut self, edits: &'a Edits, declarator: &Declarator) {
        let [kind, name] = [declarator.kind, declarator.name].map(|at| edits.text(at));
        let initialiser = &edits.tokens[declarator.initialiser.clone()];
        let is_constant = !initialiser.is_empty() && edits.has_qualifier(declarator, "const");
        let value = self.evaluate(initialiser).filter(|_| is_constant);
        self.constants
            .entry(name)
            .and_modify(|old| *old = value.filter(|_| *old == value))
            .or_insert(value);
        if is_constant
            && (edits.has_qualifier(declarator, "constant_id") || self.is_specialised(initialiser))
        {
            self.specialised.insert(name);
        } else {
            self.specialised.remove(name);
        }

        let mut computed = self.computed.get(kind).cloned().unwrap_or_default();
        let mut items = vec![self.structures.get(kind).copied().unwrap_or(1)];
        for range in declarator.lengths.iter().rev() {
            let tokens = &edits.tokens[range.clone()];
            let length = match self.evaluate(tokens) {
                _ if self.is_specialised(tokens) => 1,
                Some(length) => length as u64,
                // Its initialiser spells each item out, or has been counted as a use.
                None if tokens.is_empty() => {
                    let copied = initialiser
                        .iter()
                        .filter_map(|it| self.items.get(&*it.text))
                        .map(|it| it[0]);
                    copied.fold(
                        1 + initialiser.iter().filter(|it| it.is(",")).count() as u64,
                        u64::max,
                    )
                }
                None => {
                    computed.push(range.clone());
                    MAX_COMPUTED_LENGTH
                }
            };
            items.insert(0, items[0].saturating_mul(length));
        }
        let owner = declarator.owner.map(|at| edits.text(at));
        if let Some(owner) = owner {
            let total = self.structures.entry(owner).or_default();
            *total = total.saturating_add(items[0]);
        }
        for holder in [name].into_iter().chain(owner).filter(|_| !computed.is_empty()) {
            self.computed.entry(holder).or_default().extend_from_slice(&computed);
        }
        let most = self.items.entry(name).or_default();
        most.resize(most.len().max(items.len()), 1);
        most.iter_mut().zip(items).for_each(|(most, items)| *most = items.max(*most));
    }

    /// Gives the lengths that glslang must check.
    fn count_uses(&self, edits: &Edits) -> Result<Vec<Range<usize>>, Fault> {
        let declared: BTreeSet<_> = edits.declarators.iter().map(|it| it.name).collect();
        let (mut total, mut to_check) = (0_u64, BTreeMap::new());
        for (at, token) in edits.tokens.iter().enumerate() {
            let Some(items) = self.items.get(&*token.text).filter(|it| it[0] > 1) else { continue };
            let (indices, after) = subscripts(&edits.tokens, at + 1);
            let items = items.get(indices.len()).copied().unwrap_or(1);
            if items > 1 && edits.text(after) != "." && !declared.contains(&at) {
                total = total.saturating_add(items);
                let computed = self.computed.get(&*token.text).into_iter().flatten();
                to_check.extend(computed.map(|range| (range.start, range.clone())));
            }
            if total > MAX_ITEMS {
                let limit = format!("the limit of {MAX_ITEMS} items in arrays that are used whole");
                return Err((token.place, format!("`{}` goes past {limit}", token.text)));
            }
        }
        Ok(to_check.into_values().collect())
    }
}
