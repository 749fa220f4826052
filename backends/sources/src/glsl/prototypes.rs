//! Gives a prototype the parameters of its definition. Drivers let their precisions differ, and
//! glslang does not.

use std::collections::BTreeMap;
use std::ops::Range;

use super::syntax::{Edits, Piece, closing, is_precision};

pub(super) fn follow_definitions(edits: &mut Edits) {
    let (mut prototypes, mut definitions) = (Vec::new(), BTreeMap::new());
    for (index, function) in edits.declarators.iter().enumerate() {
        if edits.text(function.name + 1) != "(" {
            continue;
        }
        let list = function.name + 1..closing(&edits.tokens, function.name + 1) + 1;
        let parameters =
            edits.declarators[index + 1..].iter().take_while(|it| list.contains(&it.name));
        let names = Vec::from_iter(parameters.map(|it| it.name));
        let signature = signature(edits, function.name..list.end, &names);
        match edits.text(list.end) {
            ";" => prototypes.push((signature, list)),
            "{" => _ = definitions.insert(signature, list),
            _ => {}
        }
    }
    for (signature, list) in prototypes {
        if let Some(defined) = definitions.get(&signature) {
            edits.replace(list, [Piece::Copy(defined.clone())]);
        }
    }
}

/// A function's name and parameters, without their precisions and without what stands at `names`.
fn signature(edits: &Edits, tokens: Range<usize>, names: &[usize]) -> String {
    let words = tokens.filter(|at| names.binary_search(at).is_err()).map(|at| edits.text(at));
    words.filter(|word| !is_precision(word)).flat_map(|word| [word, " "]).collect()
}
