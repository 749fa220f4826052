//! The stored form of a Problem, which `docs/contract.md` describes.
//!
//! Reading poses the problem anew through the builder and validates it. The form also spells out
//! what the builder derives, such as each value's words, so that a reader in another language has
//! nothing to work out; those parts must agree with the rebuilt problem.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Advice;
use super::validate::{InvalidProblem, ensure, validate_span, validate_width};
use crate::{
    Block, Component, Features, IdentityKind, Ids, Inst, Operand, OperandId, Origin, Problem,
    ProblemBuilder, Reg, RegClass, RegSet, Size, Tier, Value, Word, Worth,
};

const VERSION: u32 = 2;
const MAX_CLASSES: usize = 255;

const MAX_TIERS: usize = 64;
const MAX_BLOCKS: usize = 100_000;
const MAX_INSTS: usize = 2_000_000;
const MAX_VALUES: usize = 8_000_000;
/// For the sources of an instruction, and for its results.
const MAX_OPERANDS: usize = 256;

impl Serialize for Problem {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ProblemForm::of(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Problem {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ProblemForm::deserialize(deserializer)?.pose().map_err(de::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a problem")]
struct ProblemForm {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    #[serde(default, skip_serializing_if = "Features::is_empty")]
    features: Features,
    tiers: Vec<Tier>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    half_reach: Option<u8>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    classes: Vec<RegSet>,
    values: Vec<ValueForm>,
    blocks: Vec<BlockForm>,
    #[serde(default, skip_serializing_if = "Advice::is_empty")]
    advice: Advice,
    /// By tier. It follows from the advice, and is written for readers in other languages.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "ignored")]
    worth: Vec<Worth>,
}

fn ignored<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Worth>, D::Error> {
    de::IgnoredAny::deserialize(deserializer).map(|_| Vec::new())
}

/// Refuses another version as soon as it is read, before its unknown fields can be blamed.
fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        version @ 1..=VERSION => Ok(version),
        other => {
            Err(de::Error::custom(format!("version {other} is unknown; 1 to {VERSION} are read")))
        }
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a value")]
struct ValueForm {
    words: Vec<Option<Word>>,
    origin: OriginForm,
    #[serde(default, skip_serializing_if = "is_false")]
    half: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum OriginForm {
    Undefined,
    Constant,
    Preload(Reg),
    Phi(Block),
    Result(Inst),
    Identity { kind: IdentityKind, before: Inst, sources: Vec<Option<(Value, u8)>> },
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a block")]
struct BlockForm {
    loop_depth: u32,
    phis: Vec<Value>,
    insts: Vec<InstForm>,
    successors: Vec<Block>,
    phi_sources: Vec<Value>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an instruction")]
struct InstForm {
    sources: Vec<OperandForm>,
    results: Vec<OperandForm>,
    #[serde(default, skip_serializing_if = "RegSet::is_empty")]
    clobbers: RegSet,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an operand")]
struct OperandForm {
    value: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    fixed: Option<Reg>,
    #[serde(default = "unaligned", skip_serializing_if = "is_unaligned")]
    align: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    tied: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<usize>,
    #[serde(default, skip_serializing_if = "is_false")]
    early_clobber: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    apart: bool,
}

impl OperandForm {
    fn of(operand: Operand) -> Self {
        let Operand { value, fixed, align, tied, class, early_clobber, apart } = operand;
        Self { value, fixed, align, tied, class: class.map(RegClass::index), early_clobber, apart }
    }

    fn read(&self) -> Result<Operand, InvalidProblem> {
        let &Self { value, fixed, align, tied, class: index, early_clobber, apart } = self;
        let class = index.and_then(RegClass::new);
        ensure!(class.is_some() == index.is_some(), "{value} is in a class that does not exist");
        Ok(Operand { value, fixed, align, tied, class, early_clobber, apart })
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}

fn unaligned() -> u8 {
    1
}

fn is_unaligned(align: &u8) -> bool {
    *align == unaligned()
}

impl ValueForm {
    fn all_of(problem: &Problem) -> impl Iterator<Item = ValueForm> {
        let mut identities = problem.identities().peekable();
        problem.values().map(move |value| {
            let words = problem.words(value).iter();
            let words: Vec<_> = words.map(|&word| word.is_defined().then_some(word)).collect();
            let first = words.first().copied().flatten().map(|word| problem.origin(word));
            let origin = match (identities.next_if(|identity| identity.result == value), first) {
                (Some(identity), _) => OriginForm::Identity {
                    kind: identity.kind,
                    before: identity.before,
                    sources: identity
                        .sources
                        .iter()
                        .map(|c| c.map(|c| (c.value, c.index)))
                        .collect(),
                },
                (None, None) => OriginForm::Undefined,
                (None, Some(Origin::Constant)) => OriginForm::Constant,
                (None, Some(Origin::Preload(reg))) => OriginForm::Preload(reg),
                (None, Some(Origin::Phi(block))) => OriginForm::Phi(block),
                (None, Some(Origin::Result(inst))) => OriginForm::Result(inst),
            };
            ValueForm { words, origin, half: problem.value_size(value) == Size::Half }
        })
    }
}

impl BlockForm {
    fn of(problem: &Problem, block: Block) -> BlockForm {
        let operands =
            |ids: Ids<OperandId>| ids.map(|id| OperandForm::of(problem.operand(id))).collect();
        let inst = |inst| InstForm {
            sources: operands(problem.sources(inst)),
            results: operands(problem.results(inst)),
            clobbers: problem.clobbers(inst).copied().unwrap_or_default(),
        };
        BlockForm {
            loop_depth: problem.loop_depth(block),
            phis: problem.phis(block).to_vec(),
            insts: problem.insts(block).map(inst).collect(),
            successors: problem.successors(block).to_vec(),
            phi_sources: problem.phi_sources(block).to_vec(),
        }
    }
}

fn within(count: usize, limit: usize, things: &str) -> Result<(), InvalidProblem> {
    ensure!(count <= limit, "{count} {things} are more than the limit of {limit}");
    Ok(())
}

/// A problem is written in the oldest version that can hold it, so that more programs can read it.
fn oldest_version(problem: &Problem) -> u32 {
    if problem.features.is_empty() && problem.advice.is_empty() { 1 } else { 2 }
}

impl ProblemForm {
    fn of(problem: &Problem) -> ProblemForm {
        ProblemForm {
            version: oldest_version(problem),
            features: problem.features,
            tiers: problem.tiers.clone(),
            half_reach: problem
                .features
                .contains(Features::HALVES)
                .then(|| problem.half_reach() as u8),
            classes: problem.classes.clone(),
            advice: problem.advice.clone(),
            worth: (0..problem.tiers.len()).filter_map(|tier| problem.worth(tier)).collect(),
            values: ValueForm::all_of(problem).collect(),
            blocks: problem.blocks().map(|block| BlockForm::of(problem, block)).collect(),
        }
    }

    fn pose(&self) -> Result<Problem, InvalidProblem> {
        within(self.tiers.len(), MAX_TIERS, "tiers")?;
        within(self.blocks.len(), MAX_BLOCKS, "blocks")?;
        within(self.blocks.iter().map(|block| block.insts.len()).sum(), MAX_INSTS, "instructions")?;
        within(self.values.len(), MAX_VALUES, "values")?;

        within(self.classes.len(), MAX_CLASSES, "classes")?;
        let mut builder = ProblemBuilder::new(&self.tiers);
        builder.restore(self.features, &self.classes, &self.advice);
        self.half_reach.into_iter().for_each(|registers| builder.half_reach(registers));
        let mut reader = FormReader {
            builder,
            features: self.features,
            values: &self.values,
            made: 0,
            block: None,
            inst: Inst(0),
        };
        self.blocks.iter().try_for_each(|block| reader.block(block))?;
        reader.values_due()?;
        let late = Value::new(reader.made);
        ensure!(reader.made == self.values.len(), "{late} is not listed in program order");
        let problem = reader.builder.finish();
        problem.validate()?;
        let (used, needed) = (problem.features, oldest_version(&problem));
        ensure!(self.version >= needed, "it uses what needs version {needed}");
        ensure!(self.features == used, "its `features` must be {:?}", Vec::from(used));

        for (value, rebuilt) in problem.values().zip(ValueForm::all_of(&problem)) {
            let words = problem.words(value);
            let stated = &self.values[value.index()];
            ensure!(rebuilt.half == stated.half, "{value} is made of halves, and must say so");
            ensure!(rebuilt == *stated, "{value} must have the words {words:?}");
        }
        for (block, form) in problem.blocks().zip(&self.blocks) {
            let phis = problem.phis(block);
            ensure!(phis == form.phis, "{block} must have the phis {phis:?}");
        }
        Ok(problem)
    }
}

/// Replays a form into a builder, making each value at its place in the program.
struct FormReader<'a> {
    builder: ProblemBuilder,
    features: Features,
    values: &'a [ValueForm],
    made: usize,
    block: Option<Block>,
    /// The next instruction.
    inst: Inst,
}

impl FormReader<'_> {
    fn block(&mut self, form: &BlockForm) -> Result<(), InvalidProblem> {
        self.values_due()?;
        let block = *self.block.insert(self.builder.block(form.loop_depth));
        for (position, inst) in form.insts.iter().enumerate() {
            self.values_due()?;
            let (sources, results) = (operands(&inst.sources)?, operands(&inst.results)?);
            if position + 1 < form.insts.len() {
                self.builder.inst(&sources, &results);
            } else {
                ensure!(results.is_empty(), "{block}'s terminator has results");
                match form.successors[..] {
                    [target] if sources.is_empty() => {
                        self.builder.jump(target, form.phi_sources.iter().copied())
                    }
                    _ => {
                        ensure!(form.phi_sources.is_empty(), "{block} has phi sources but no jump");
                        self.builder.branch(&sources, &form.successors)
                    }
                };
            }
            self.builder.clobber(self.inst, inst.clobbers);
            self.inst.0 += 1;
        }
        Ok(())
    }

    /// Makes values until the next one belongs to another place.
    fn values_due(&mut self) -> Result<(), InvalidProblem> {
        while let Some(ValueForm { words, origin, half }) = self.values.get(self.made) {
            let (value, width) = (Value::new(self.made), words.len());
            validate_width(value, width, self.features)?;
            match *origin {
                OriginForm::Undefined => self.builder.undefined(width),
                OriginForm::Constant => self.builder.constant(),
                OriginForm::Preload(base) => {
                    validate_span(value, base, width)?;
                    self.builder.preload(base, width)
                }
                OriginForm::Phi(block) if Some(block) == self.block => self.builder.phi(),
                OriginForm::Result(inst) if inst == self.inst => self.builder.result(width),
                OriginForm::Identity { kind, before, ref sources } if before == self.inst => {
                    for &(source, index) in sources.iter().flatten() {
                        let exists =
                            source < value && usize::from(index) < self.builder.words(source).len();
                        ensure!(
                            exists,
                            "{value} takes word {index} of {source}, which is not made"
                        );
                    }
                    let component = |(value, index)| Component { value, index };
                    self.builder.identity(kind, sources.iter().map(|source| source.map(component)))
                }
                _ => break,
            };
            if *half {
                self.builder.halve(value);
            }
            self.made += 1;
        }
        Ok(())
    }
}

fn operands(forms: &[OperandForm]) -> Result<Vec<Operand>, InvalidProblem> {
    within(forms.len(), MAX_OPERANDS, "sources or results of one instruction")?;
    forms.iter().map(OperandForm::read).collect()
}
