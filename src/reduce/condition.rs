//! Comparisons of metrics, such as `lcra.spills > 2 * linear-scan.spills + 1`.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::fmt;

use anyhow::{Context, Result, bail, ensure};

use crate::results::{Metric, Unit};

/// Each sign with the orderings that satisfy it. A sign comes before its own prefix.
const RELATIONS: [(&str, &[Ordering]); 6] = [
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    (">", &[Greater]),
    ("<", &[Less]),
];

/// Two sums of products, and how they must compare.
pub(super) struct Condition {
    text: String,
    sides: [Vec<Vec<Factor>>; 2],
    sign: &'static str,
    satisfied_by: &'static [Ordering],
}

enum Factor {
    Number(f64),
    Figure(Figure),
}

/// A metric of the code that one allocator gives.
pub(super) struct Figure {
    /// The allocator, with any options.
    pub spec: String,
    pub metric: Metric,
}

/// A condition with its sides worked out.
pub(super) struct Reading<'a> {
    condition: &'a Condition,
    sides: [f64; 2],
}

impl Condition {
    /// A metric that names no allocator is that of `default_spec`.
    pub fn parse(text: &str, default_spec: &str) -> Result<Self> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let split = |&(sign, by): &(&'static str, _)| Some((text.split_once(sign)?, sign, by));
        let Some(((left, right), sign, satisfied_by)) = RELATIONS.iter().find_map(split) else {
            bail!("it needs one of > >= < <= == !=, as in 'lcra.spills > linear-scan.spills'");
        };
        let sides = [parse_sum(left, default_spec)?, parse_sum(right, default_spec)?];
        let condition = Self { text, sides, sign, satisfied_by };
        ensure!(condition.figures().next().is_some(), "it names no metric");
        Ok(condition)
    }

    /// The figures that it names, with repeats.
    pub fn figures(&self) -> impl Iterator<Item = &Figure> {
        self.sides.iter().flatten().flatten().filter_map(|factor| match factor {
            Factor::Figure(figure) => Some(figure),
            Factor::Number(_) => None,
        })
    }

    /// Works it out, with the figures that `measure` gives.
    pub fn read(&self, mut measure: impl FnMut(&Figure) -> Result<f64>) -> Result<Reading<'_>> {
        let mut value = |factor: &Factor| match factor {
            Factor::Number(number) => Ok(*number),
            Factor::Figure(figure) => measure(figure),
        };
        let mut sum = |side: &[Vec<Factor>]| -> Result<f64> {
            side.iter().map(|term| term.iter().map(&mut value).product::<Result<f64>>()).sum()
        };
        Ok(Reading { condition: self, sides: [sum(&self.sides[0])?, sum(&self.sides[1])?] })
    }
}

impl Reading<'_> {
    pub fn holds(&self) -> bool {
        let ordering = self.sides[0].partial_cmp(&self.sides[1]);
        ordering.is_some_and(|ordering| self.condition.satisfied_by.contains(&ordering))
    }
}

impl fmt::Display for Reading<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Condition { text, sign, .. }, [left, right]) = (self.condition, self.sides);
        let verdict = if self.holds() { "holds" } else { "does not hold" };
        write!(f, "`{text}` {verdict}: it reads {left} {sign} {right}")
    }
}

fn parse_sum(text: &str, default_spec: &str) -> Result<Vec<Vec<Factor>>> {
    let product = |term: &str| -> Result<Vec<_>> {
        term.split('*').map(|factor| parse_factor(factor.trim(), default_spec)).collect()
    };
    text.split('+').map(product).collect()
}

fn parse_factor(text: &str, default_spec: &str) -> Result<Factor> {
    ensure!(!text.is_empty(), "a number or a metric is missing");
    if let Some(number) = text.parse().ok().filter(|number: &f64| number.is_finite()) {
        return Ok(Factor::Number(number));
    }
    // An option's value can have a dot, but a metric's name cannot.
    let (spec, name) = text.rsplit_once('.').unwrap_or((default_spec, text));
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    // Adreno's `non-nops` and `(ss)` are no words.
    let metric = Some(Metric::named(name))
        .filter(|metric| is_word || !matches!(metric, Metric::Other(_)))
        .filter(|_| !text.contains([' ', '<', '>']));
    let metric = metric.with_context(|| {
        format!("`{text}` is not a number, METRIC or ALLOCATOR.METRIC; join those with + and *")
    })?;
    ensure!(metric.unit() != Unit::Nanoseconds, "`{metric}` differs from run to run");
    Ok(Factor::Figure(Figure { spec: spec.to_owned(), metric }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<bool> {
        let measure = |Figure { spec, metric }: &Figure| match (spec.as_str(), metric) {
            ("lcra", Metric::Inst) => Ok(10.0),
            ("lcra", Metric::NonNops | Metric::Ss) => Ok(3.0),
            ("a-b:x=0.5,y=off", Metric::Spills) => Ok(4.0),
            _ => bail!("no {spec} {metric}"),
        };
        Ok(Condition::parse(text, "lcra")?.read(measure)?.holds())
    }

    #[test]
    fn sums_products_and_options_have_their_meaning() {
        let signs = [(">", false), (">=", true), ("<", false), ("<=", true), ("==", true)];
        for (sign, holds) in signs.into_iter().chain([("!=", false)]) {
            let tight = format!("4+1.5*a-b:x=0.5,y=off.spills{sign}instructions");
            assert_eq!(read(&tight).unwrap(), holds, "{tight}");
        }
        assert!(read(" lcra.inst  >\n9.5 ").unwrap() && read("inst + -1 < 10").unwrap());
        assert!(read("non-nops + lcra.(ss) == 6").unwrap());
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("inst", "needs one of"),
            ("inst = 3", "needs one of"),
            ("inst >", "is missing"),
            ("1 < 2", "names no metric"),
            ("1 < inst < 3", "`inst < 3` is not a number"),
            ("inst - 1 > 3", "join those with + and *"),
            ("lcra. > 3", "`lcra.` is not a number"),
            ("solve_ns > 3", "from run to run"),
        ] {
            let error = read(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
