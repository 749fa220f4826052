//! Tells one kind of failure from another, so that a reduction does not slide between them.

/// What stays the same of a failure while its program shrinks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Symptom(String);

impl Symptom {
    /// Takes the message of an error or panic. A panic is known by its place in the source. An
    /// error is known by the plain words of its first line: whatever is quoted or has a digit, a
    /// capital or a sign in it names a part of the program.
    pub fn of(message: &str) -> Self {
        let line = message.lines().next().unwrap_or_default();
        if let Some((_, rest)) = line.split_once("panicked at ") {
            return Self(rest.split_once(": ").map_or(rest, |(place, _)| place).to_owned());
        }
        let words = (line.split('`').step_by(2).flat_map(str::split_whitespace))
            .map(|word| word.trim_matches([',', ':', ';', '(', ')']))
            .filter(|word| !word.is_empty() && word.chars().all(char::is_lowercase));
        Self(words.collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_in_the_program_do_not_matter_but_causes_do() {
        let kinds = [
            ["i7: v1.0 is not in r3\n r0: v4", "i12: v20.1 is not in r10\n r1: empty"],
            ["i7: it shares r3 with another result", "i9: it shares r0 with another result"],
            ["`1 = LOAD x` is for Valhall", "`7 = TEX y, z` is for Valhall"],
            ["panicked at a.rs:3:9: the len is 4", "panicked at a.rs:3:9: 17"],
            ["panicked at a.rs:4:9: the len is 4", "panicked at a.rs:4:9: the len is 2"],
        ];
        let kinds = kinds.map(|messages| messages.map(Symptom::of));
        for (index, [first, second]) in kinds.iter().enumerate() {
            assert_eq!(first, second);
            assert!(kinds[..index].iter().all(|[other, _]| other != first));
        }
    }
}
