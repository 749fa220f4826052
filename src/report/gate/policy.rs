//! What counts as a regression: limits on metrics, and waivers of them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use globset::{Glob, GlobSet, GlobSetBuilder};
use serde::Deserialize;
use toml::Spanned;

use crate::results::{Direction, Metric, Unit, read_within};

/// Raised when a change would make an older reader misread a policy.
const VERSION: u64 = 1;
const MAX_BYTES: u64 = 1 << 20;
const DEFAULT: &str = include_str!("default.toml");

/// The rules of a gate.
#[derive(Debug)]
pub struct Policy {
    pub(super) rules: Vec<Rule>,
    pub(super) waivers: Vec<Waiver>,
}

/// The limits on one quantity.
#[derive(Debug)]
pub(super) struct Rule {
    pub quantity: Quantity,
    pub total: Option<Limit>,
    pub shader: Option<Limit>,
    /// Whether the user asked for it. The defaults serve every GPU, so not all of them apply.
    pub is_requested: bool,
}

/// A metric, or a sum of metrics. They are sorted, so that a sum has one spelling.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Quantity(pub Vec<Metric>);

/// How much worse a figure may get. It is exceeded when both parts are.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a limit, such as { percent = 0.5 } or { amount = 0 }")]
pub(super) struct Limit {
    #[serde(default)]
    percent: f64,
    #[serde(default)]
    amount: f64,
}

/// Something that a shader can be excused from.
#[derive(Debug, PartialEq)]
pub(super) enum Check {
    Lost,
    Failed,
    Limits(Quantity),
}

#[derive(Debug)]
pub(super) struct Waiver {
    pub name: String,
    pub reason: String,
    pub shaders: GlobSet,
    pub checks: Vec<Check>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "version")]
    _version: Option<u64>,
    #[serde(default)]
    drop_defaults: Vec<Spanned<String>>,
    #[serde(default)]
    limits: BTreeMap<Spanned<String>, Limits>,
    #[serde(default)]
    waivers: BTreeMap<Spanned<String>, WaiverText>,
}

/// Read first, since another version may have other keys.
#[derive(Deserialize)]
struct Versioned {
    version: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `total`, `shader` or both")]
struct Limits {
    total: Option<Limit>,
    shader: Option<Limit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `shaders`, `checks` and `reason`")]
struct WaiverText {
    shaders: Vec<String>,
    checks: Vec<String>,
    reason: String,
}

impl Default for Policy {
    fn default() -> Self {
        let empty = Self { rules: Vec::new(), waivers: Vec::new() };
        let mut policy = empty.amended(DEFAULT).expect("the default policy is valid");
        policy.rules.iter_mut().for_each(|rule| rule.is_requested = false);
        policy
    }
}

impl Policy {
    /// The default policy with the changes in a file. The error names the file and the line.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || {
            let bytes = read_within(path, MAX_BYTES)?.context("larger than the limit of 1 MiB")?;
            let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
            ensure!(!damaged, "not UTF-8: save the file as UTF-8");
            Self::default().amended(&text)
        };
        read().with_context(|| path.display().to_string())
    }

    /// Whether any limit is on a time.
    pub fn gates_times(&self) -> bool {
        self.rules.iter().any(|rule| rule.quantity.0[0].unit() == Unit::Nanoseconds)
    }

    pub(super) fn amended(mut self, text: &str) -> anyhow::Result<Self> {
        let version = toml::from_str::<Versioned>(text)?.version.unwrap_or(VERSION);
        ensure!(
            version == VERSION,
            "format version {version}, but this rabench reads version {VERSION}"
        );
        let document: Document = toml::from_str(text)?;
        let place = |name: &Spanned<String>| {
            let line = text[..name.span().start].matches('\n').count() + 1;
            format!("line {line}: {:?}", name.get_ref())
        };
        for name in &document.drop_defaults {
            self.drop_rule(name.get_ref()).with_context(|| place(name))?;
        }
        for (name, limits) in &document.limits {
            self.set_limits(name.get_ref(), limits).with_context(|| place(name))?;
        }
        for (name, waiver) in &document.waivers {
            self.add_waiver(name.get_ref(), waiver).with_context(|| place(name))?;
        }
        Ok(self)
    }

    fn position(&self, name: &str) -> anyhow::Result<usize> {
        let quantity = Quantity::named(name)?;
        self.rules.iter().position(|rule| rule.quantity == quantity).ok_or_else(|| {
            let names: Vec<_> = self.rules.iter().map(|rule| rule.quantity.to_string()).collect();
            anyhow!("{name:?} has no limits; these have: {}", names.join(", "))
        })
    }

    fn drop_rule(&mut self, name: &str) -> anyhow::Result<()> {
        self.rules.remove(self.position(name)?);
        Ok(())
    }

    fn set_limits(&mut self, name: &str, &Limits { total, shader }: &Limits) -> anyhow::Result<()> {
        ensure!(total.or(shader).is_some(), "set `total`, `shader` or both");
        let mut numbers = total.iter().chain(&shader).flat_map(|l| [l.percent, l.amount]);
        ensure!(numbers.all(|n| n.is_finite() && n >= 0.0), "a limit is a number from 0 up");
        let quantity = Quantity::named(name)?;
        match self.rules.iter_mut().find(|rule| rule.quantity == quantity) {
            Some(rule) => {
                ensure!(!rule.is_requested, "another spelling of it has limits too");
                // If no shader could get worse, a total that may would have nothing to allow.
                let is_lenient = total.is_some_and(|limit| !limit.allows_nothing());
                let default = rule.shader.filter(|limit| !(is_lenient && limit.allows_nothing()));
                (rule.total, rule.shader) = (total.or(rule.total), shader.or(default));
                rule.is_requested = true;
            }
            None => self.rules.push(Rule { quantity, total, shader, is_requested: true }),
        }
        Ok(())
    }

    fn add_waiver(&mut self, name: &str, text: &WaiverText) -> anyhow::Result<()> {
        ensure!(!text.reason.trim().is_empty(), "`reason` is empty");
        ensure!(!text.shaders.is_empty(), "`shaders` is empty");
        ensure!(!text.checks.is_empty(), "`checks` is empty");
        let mut shaders = GlobSetBuilder::new();
        for pattern in &text.shaders {
            shaders.add(Glob::new(pattern)?);
        }
        let check = |name: &String| match name.as_str() {
            "lost" => Ok(Check::Lost),
            "failed" => Ok(Check::Failed),
            name => self.position(name).map(|at| Check::Limits(self.rules[at].quantity.clone())),
        };
        let checks = text.checks.iter().map(check).collect::<Result<_, _>>();
        self.waivers.push(Waiver {
            name: name.to_owned(),
            reason: text.reason.trim().to_owned(),
            shaders: shaders.build()?,
            checks: checks.context("a check is \"lost\", \"failed\" or a metric with limits")?,
        });
        Ok(())
    }
}

impl Limit {
    pub fn allows_nothing(self) -> bool {
        self.percent == 0.0 && self.amount == 0.0
    }
}

impl Quantity {
    fn named(name: &str) -> anyhow::Result<Self> {
        let mut metrics: Vec<_> = name.split('+').map(Metric::named).collect();
        // Backwards, so that spills come before fills.
        metrics.sort_by(|a, b| b.name().cmp(a.name()));
        ensure!(metrics.iter().all(|metric| !metric.name().is_empty()), "a metric has no name");
        for (a, b) in metrics.iter().zip(&metrics[1..]) {
            ensure!(a != b, "it names {a} twice");
            let alike = a.unit() == b.unit() && a.direction() == b.direction();
            ensure!(alike, "{a} and {b} differ in unit or direction, so they cannot be added");
        }
        Ok(Self(metrics))
    }

    /// By how much `after` is worse than `before`.
    pub fn worsening(&self, (before, after): (f64, f64)) -> f64 {
        match self.0[0].direction() {
            Direction::LowerIsBetter => after - before,
            Direction::HigherIsBetter => before - after,
        }
    }

    pub fn exceeds(&self, limit: Limit, values: (f64, f64)) -> bool {
        let allowed = limit.amount.max(values.0 * limit.percent / 100.0);
        // Figures have six decimals, so any less is the rounding of sums and percentages.
        self.worsening(values) > allowed + 5e-7
    }

    /// A limit in words.
    pub fn describe(&self, limit: Limit) -> String {
        let way = if self.worsening((0.0, 1.0)) > 0.0 { "rise" } else { "fall" };
        match (limit.percent, limit.amount) {
            (0.0, 0.0) => format!("no {way}"),
            (percent, 0.0) => format!("a {way} of {percent}%"),
            (0.0, amount) => format!("a {way} of {amount}"),
            (percent, amount) => format!("a {way} of {percent}% or {amount}, whichever is more"),
        }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Metric::label).collect::<Vec<_>>().join("+"))
    }
}
