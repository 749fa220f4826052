//! What `--allocator` takes: lists of specs, with names and grids.

use anyhow::ensure;
use rabench_allocators::{Entry, Registry};

use crate::runner::Named;

/// How many allocators one grid can stand for.
const MOST_COMBINATIONS: usize = 256;

/// `SPEC` or `NAME=SPEC`.
pub fn resolve(text: &str, registry: &Registry) -> anyhow::Result<Named> {
    let (alias, spec) = split_name(text);
    Ok(Named { alias: alias.map(String::from), factory: registry.resolve(spec)? })
}

/// The allocators that `lists` name, or else the default ones, each once.
pub fn resolve_all(lists: &[String], registry: &Registry) -> anyhow::Result<Vec<Named>> {
    let mut listed = Vec::new();
    for text in lists.iter().flat_map(|list| split_list(list, registry)) {
        listed.extend(resolve_grid(&text, registry)?);
    }
    if listed.is_empty() {
        let defaults = registry.defaults().map(|entry| resolve(entry.name(), registry));
        listed = defaults.collect::<anyhow::Result<_>>()?;
    }
    each_once(listed)
}

/// `first`, then the `others`. It can be one of them, by its name or its spec.
pub fn with_first(
    first: &str,
    others: Vec<Named>,
    registry: &Registry,
) -> anyhow::Result<Vec<Named>> {
    let by_name = others.iter().find(|it| it.name() == first);
    let known = by_name.or(others.iter().find(|it| it.factory.spec() == first));
    let first = known.cloned().map_or_else(|| resolve(first, registry), Ok)?;
    each_once([first].into_iter().chain(others))
}

fn each_once(all: impl IntoIterator<Item = Named>) -> anyhow::Result<Vec<Named>> {
    let mut allocators = Vec::<Named>::new();
    for allocator in all {
        let (name, spec) = (allocator.name(), allocator.factory.spec());
        match allocators.iter().find(|other| other.name() == name).map(|it| it.factory.spec()) {
            Some(other) => ensure!(other == spec, "`{name}` names both `{other}` and `{spec}`"),
            None => allocators.push(allocator),
        }
    }
    Ok(allocators)
}

/// The name and the spec. An `=` after a colon belongs to an option.
pub fn split_name(text: &str) -> (Option<&str>, &str) {
    match text.split_once('=') {
        Some((name, spec)) if !name.trim().is_empty() && !name.contains([':', ',']) => {
            (Some(name.trim()), spec.trim_start())
        }
        _ => (None, text),
    }
}

/// The allocator that a spec is for.
pub fn entry_of<'a>(spec: &str, registry: &'a Registry) -> Option<&'a Entry> {
    let name = spec.split(':').next()?;
    registry.entries().iter().find(|entry| entry.name() == name)
}

/// Each `SPEC` or `NAME=SPEC` of a list.
fn split_list(list: &str, registry: &Registry) -> Vec<String> {
    // The registry takes any `,a=b` for an option, so the list is first cut before each name.
    let mut parts = vec![list];
    for (comma, _) in list.match_indices(',') {
        let (last, rest) = (parts.len() - 1, &list[comma + 1..]);
        let before = &parts[last][..parts[last].len() - rest.len() - 1];
        if starts_with_name(rest, split_name(before).1, registry) {
            parts.splice(last.., [before, rest]);
        }
    }
    let split = |part| {
        let (name, specs) = split_name(part);
        let mut specs = registry.split_specs(specs);
        specs[0].insert_str(0, &name.map(|name| format!("{name}=")).unwrap_or_default());
        specs
    };
    parts.into_iter().flat_map(split).collect()
}

/// Whether `rest` starts with a `NAME=SPEC`, and does not go on with the last spec of `before`.
fn starts_with_name(rest: &str, before: &str, registry: &Registry) -> bool {
    let (Some(name), spec) = split_name(rest) else { return false };
    let last = registry.split_specs(before).pop().unwrap_or_default();
    if !last.contains(':') {
        return true;
    }
    let takes_the_rest = registry.split_specs(&format!("{last},more")).len() == 1;
    let options = entry_of(&last, registry).map_or(&[][..], Entry::options);
    // What is neither an option nor an allocator is most likely a misspelt option.
    !takes_the_rest
        && options.iter().all(|option| option.name != name)
        && spec.split(',').next().is_some_and(|spec| entry_of(spec.trim(), registry).is_some())
}

/// Every combination of the values in `allocator:this=a|b,that=c|d`. A name is followed by the
/// settings that tell them apart.
fn resolve_grid(text: &str, registry: &Registry) -> anyhow::Result<Vec<Named>> {
    let (name, spec) = split_name(text);
    // A command is the user's text, in which a bar is no choice.
    let is_grid = |it: &(&str, &str)| it.0 != crate::exec::NAME && it.1.contains('|');
    let Some((allocator, settings)) = spec.split_once(':').filter(is_grid) else {
        return Ok(vec![resolve(text, registry)?]);
    };
    let (mut grid, mut varies) = (vec![Vec::new()], Vec::new());
    for setting in settings.split(',') {
        let (option, values) = setting.split_once('=').unwrap_or((setting, ""));
        let choices = Vec::from_iter(values.split('|').map(|value| format!("{option}={value}")));
        ensure!(
            grid.len() * choices.len() <= MOST_COMBINATIONS,
            "`{spec}` has more than {MOST_COMBINATIONS} combinations"
        );
        let extend = |so_far: &Vec<String>| {
            Vec::from_iter(choices.iter().map(|it| [so_far, std::slice::from_ref(it)].concat()))
        };
        grid = grid.iter().flat_map(extend).collect();
        varies.push(choices.len() > 1);
    }
    let combination = |settings: Vec<String>| {
        let telling = settings.iter().zip(&varies).filter(|it| *it.1).map(|it| it.0.as_str());
        let alias = name.map(|name| format!("{name}:{}", Vec::from_iter(telling).join(",")));
        let factory = registry.resolve(&format!("{allocator}:{}", settings.join(",")))?;
        Ok(Named { alias, factory })
    };
    grid.into_iter().map(combination).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(first: &str, list: &str) -> String {
        let registry = &Registry::builtin();
        let listed = resolve_all(&[list.to_owned()], registry);
        match listed.and_then(|all| with_first(first, all, registry)) {
            Ok(all) => {
                let pairs = all.iter().map(|it| format!("{} ({})", it.name(), it.factory.spec()));
                Vec::from_iter(pairs).join(" ")
            }
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_name_is_told_from_an_option_and_from_a_command() {
        let registry = Registry::builtin().with(crate::exec::entry());
        for (list, expected) in [
            ("a=lcra,ssa, b = ssa", &["a=lcra", "ssa", "b=ssa"][..]),
            ("a=lcra:spread=on,coalesce=off,b=ssa", &["a=lcra:spread=on,coalesce=off", "b=ssa"]),
            ("lcra:spread=on,coalesce=ssa", &["lcra:spread=on,coalesce=ssa"]),
            ("lcra:spread=on,coalese=off", &["lcra:spread=on,coalese=off"]),
            ("ssa,é=exec:timeout=5,run a,b=ssa", &["ssa", "é=exec:timeout=5,run a,b=ssa"]),
            (",=,", &[",=", ""]),
        ] {
            assert_eq!(split_list(list, &registry), expected);
        }
    }

    #[test]
    fn the_baseline_can_be_one_of_the_named() {
        for first in ["old", "ssa"] {
            assert_eq!(resolved(first, "new=lcra,old=ssa"), "old (ssa) new (lcra)");
        }
        assert_eq!(resolved("a=ssa", "b=ssa,b=ssa"), "a (ssa) b (ssa)");
        assert_eq!(resolved("ssa", "ssa=lcra,ssa"), "`ssa` names both `lcra` and `ssa`");
    }

    #[test]
    fn a_named_grid_says_only_what_varies() {
        let expected = "g:spread=on (lcra:coalesce=off,spread=on) \
                        g:spread=off (lcra:coalesce=off,spread=off)";
        assert_eq!(resolved("g:spread=on", "g=lcra:coalesce=off,spread=on|off"), expected);
    }
}
