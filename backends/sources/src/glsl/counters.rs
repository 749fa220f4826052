//! Makes atomic counters numbers into one buffer, where glslang cannot translate them itself: if a
//! function takes one, or the source uses the operations of `ARB_shader_atomic_counter_ops`.

use std::fmt::Write;

use super::restate::renamed;
use super::syntax::{Edits, Piece, statement};
use crate::Error;

/// The most counters in an array.
const MAX_LENGTH: usize = 1024;

/// What follows `atomicCounter`, the parameters after the counter `c`, and the operation on `$`.
const FUNCTIONS: [(&str, &str, &str); 12] = [
    ("", "", "$"),
    ("Increment", "", "atomicAdd($, 1u)"),
    ("Decrement", "", "atomicAdd($, ~0u) - 1u"),
    ("Add", ", uint x", "atomicAdd($, x)"),
    ("Subtract", ", uint x", "atomicAdd($, -x)"),
    ("Min", ", uint x", "atomicMin($, x)"),
    ("Max", ", uint x", "atomicMax($, x)"),
    ("And", ", uint x", "atomicAnd($, x)"),
    ("Or", ", uint x", "atomicOr($, x)"),
    ("Xor", ", uint x", "atomicXor($, x)"),
    ("Exchange", ", uint x", "atomicExchange($, x)"),
    ("CompSwap", ", uint x, uint y", "atomicCompSwap($, x, y)"),
];

pub(super) fn number(edits: &mut Edits) -> Result<(), Error> {
    let counters = edits.declarators.iter().filter(|it| edits.text(it.kind) == "atomic_uint");
    let (uniforms, parameters): (Vec<_>, Vec<_>) =
        counters.cloned().partition(|it| edits.has_qualifier(it, "uniform"));
    let is_extension = |name: &str| name.starts_with("atomicCounter") && name.ends_with("ARB");
    if uniforms.is_empty()
        || parameters.is_empty() && !edits.tokens.iter().any(|it| is_extension(&it.text))
    {
        return Ok(());
    }
    let buffer = renamed("counters");
    _ = writeln!(edits.prelude, "buffer {} {{ uint {buffer}[]; }};", renamed("Counters"));
    for (ending, more, operation) in FUNCTIONS {
        let (name, body) =
            (renamed("atomicCounter"), operation.replace('$', &format!("{buffer}[c]")));
        _ = writeln!(edits.prelude, "uint {name}{ending}(uint c{more}) {{ return {body}; }}");
    }
    for at in 0..edits.tokens.len() {
        let name = edits.text(at).trim_end_matches("ARB");
        let is_function =
            FUNCTIONS.iter().any(|it| name.strip_prefix("atomicCounter") == Some(it.0));
        if is_function && edits.text(at + 1) == "(" {
            edits.replace(at..at + 1, [Piece::Text(renamed(name))]);
        }
    }
    parameters.iter().for_each(|it| edits.replace(it.kind..it.kind + 1, ["uint".into()]));
    let mut first = 0;
    for counter in uniforms {
        let (length, last) = match &counter.lengths[..] {
            [] => (Some(1), counter.name),
            [only] if only.len() == 1 => (edits.text(only.start).parse().ok(), only.end),
            _ => (None, counter.name),
        };
        let length = length.filter(|&length: &usize| length <= MAX_LENGTH);
        let length = length
            .ok_or(Error::skipped("passing counters from an array whose length is no literal"))?;
        let numbers = Vec::from_iter((first..first + length).map(|it| format!("{it}u"))).join(", ");
        let value = if counter.lengths.is_empty() { numbers } else { format!("uint[]({numbers})") };
        edits.replace(
            statement(&edits.tokens, counter.kind).start..counter.kind + 1,
            ["const uint".into()],
        );
        edits.insert_after(last.max(counter.name), [Piece::Text(format!("= {value}"))]);
        first += length;
    }
    Ok(())
}
