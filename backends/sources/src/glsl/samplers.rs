//! Takes samplers out of uniform structures, which Vulkan lacks.
//!
//! glslang does that too, but takes an index that is no literal to be 0. So `lights[i].map` becomes
//! `rabench_lights_map[i]` here, and a source that leaves glslang such an index is skipped.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::restate::renamed;
use super::syntax::{Declarator, Edits, Piece, is_precision, statement, subscripts};
use crate::Error;

fn is_sampler(kind: &str) -> bool {
    ["sampler", "isampler", "usampler"].iter().any(|it| {
        kind.strip_prefix(it).is_some_and(|shape| {
            shape.starts_with(['1', '2', '3'])
                || ["Cube", "Buffer", "External"].iter().any(|it| shape.starts_with(it))
        })
    })
}

/// The members that are or hold samplers, by their structure's name and their own.
type Members = BTreeMap<String, BTreeMap<String, Declarator>>;

pub(super) fn take_out_of_structures(edits: &mut Edits) -> Result<(), Error> {
    let (mut members, mut variables) = (Members::new(), BTreeMap::<_, Vec<_>>::new());
    for declarator in &edits.declarators {
        let [kind, name] = [declarator.kind, declarator.name].map(|at| edits.text(at).to_owned());
        match declarator.owner {
            Some(owner) if is_sampler(&kind) || members.contains_key(&kind) => {
                members
                    .entry(edits.text(owner).to_owned())
                    .or_default()
                    .insert(name, declarator.clone());
            }
            None if members.contains_key(&kind) => {
                variables.entry(name).or_default().push(declarator.clone())
            }
            _ => {}
        }
    }
    let mut declared = BTreeSet::new();
    for at in (1..edits.tokens.len()).filter(|_| !variables.is_empty()) {
        let Some(namesakes) = variables.get(edits.text(at)) else { continue };
        if edits.text(at - 1) == "." || edits.declarators.iter().any(|it| it.name == at) {
            continue;
        }
        let variable = namesakes.iter().rfind(|it| it.name < at).unwrap_or(&namesakes[0]);
        let Some(path) = Path::follow(edits, &members, variable, at) else { continue };
        let is_uniform = namesakes.len() == 1 && edits.has_qualifier(variable, "uniform");
        match path.sampler {
            Some(kind) if is_uniform => {
                let name = renamed(&path.names.join("_"));
                if declared.insert(name.clone()) {
                    let has_precision = is_precision(edits.text(kind - 1));
                    let kind = Piece::Copy(kind - usize::from(has_precision)..kind + 1);
                    let lengths =
                        path.lengths.iter().map(|it| Piece::Copy(it.start - 1..it.end + 1));
                    let pieces = ["uniform".into(), kind, Piece::Text(name.clone())]
                        .into_iter()
                        .chain(lengths);
                    edits.insert_after(
                        statement(&edits.tokens, variable.name).end,
                        pieces.chain([";".into()]),
                    );
                }
                edits.replace(at..at + 1, [Piece::Text(name)]);
                path.dots.into_iter().for_each(|dot| edits.replace(dot..dot + 2, []));
            }
            _ if path.is_computed => {
                return Err(Error::skipped(
                    "a structure of samplers that is passed on with a computed index",
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The way from a variable to a sampler, or to a structure that holds one.
#[derive(Default)]
struct Path {
    names: Vec<String>,
    /// The positions of its dots.
    dots: Vec<usize>,
    /// Those of the arrays on the way.
    lengths: Vec<Range<usize>>,
    /// Whether an index is more than a literal.
    is_computed: bool,
    /// Where the sampler's type is named, if it leads to one.
    sampler: Option<usize>,
}

impl Path {
    /// The one that starts at `at`, unless it leads to numbers.
    fn follow(
        edits: &Edits,
        members: &Members,
        variable: &Declarator,
        mut at: usize,
    ) -> Option<Self> {
        let (mut path, mut declarator) = (Self::default(), variable);
        loop {
            let (indices, after) = subscripts(&edits.tokens, at + 1);
            path.names.push(edits.text(at).to_owned());
            path.lengths.extend_from_slice(&declarator.lengths);
            let Some(inside) = members.get(edits.text(declarator.kind)) else {
                return Some(Self { sampler: Some(declarator.kind), ..path });
            };
            let is_literal =
                |it: &Range<usize>| it.len() == 1 && edits.text(it.start).parse::<u32>().is_ok();
            path.is_computed |= !indices.iter().all(is_literal);
            if edits.text(after) != "." {
                return Some(path);
            }
            path.dots.push(after);
            (declarator, at) = (inside.get(edits.text(after + 1))?, after + 1);
        }
    }
}
