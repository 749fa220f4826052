//! Chooses inputs on which a program ends, and which together take it through most of its blocks.
//!
//! It is a small coverage-guided fuzzer. A [`Recipe`] stands for all the inputs of a run. One that
//! reaches something new is kept, and later ones are often kept ones with some inputs drawn again,
//! or in a compute program with one input changed as [`Hints`] suggest.
//! Effort is counted in steps, so the choice depends on the program and the seed alone.

mod hints;
mod recipe;

use std::rc::Rc;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use self::hints::Hints;
use self::recipe::{COMPUTE_STYLES, Layer, Recipe, SIZED_STYLES, STYLES, Style};
use super::{Inputs, Interpretation, Kind, Place, Site, Stop, Word, interpret};
use crate::ir::{BlockId, Instruction, Operand, Program, Source, Special, Stage};

/// A compute program's workgroup if it declares none, and how many invocations of a declared one are
/// run: enough for them to meet in shared memory.
const WORKGROUP: [u32; 3] = [2, 2, 1];
/// A choice has at least this many runs if it can, since one may hide a wrong value by chance.
const LEAST_RUNS: usize = 2;
/// The most runs that are tried.
const TRIES: usize = 256;
const COMPUTE_TRIES: usize = 2048;
/// A run's limit: these steps, and some more for each instruction. It is tight, since a run that
/// does not end takes its whole limit from the effort.
const STEPS: u64 = 1 << 12;
const STEPS_PER_INSTRUCTION: u64 = 3;
/// If this many runs fail to end, the loops are probably long on any input, and the limit grows.
const SHORT_TRIES: usize = 32;
/// The steps of all runs together: these, and some more for each instruction.
const EFFORT: u64 = 1 << 20;
const EFFORT_PER_INSTRUCTION: u64 = 128;
/// A compute program gets so many times that effort for each invocation, since its work is in loops.
const COMPUTE_EFFORT: u64 = 2;
/// A run that reaches something new and does not end is tried again with so many times the steps.
const PATIENCE: u64 = 4;
/// A block counts as new until so many such runs have been in vain.
const DOUBTS: u8 = 2;

/// Inputs on which a program ends, and a number of steps within which each invocation does.
pub struct Choice {
    /// Those of each run.
    pub inputs: Vec<Inputs>,
    /// For [`interpret`].
    pub step_limit: u64,
}

/// Chooses inputs for a valid program, or says what stopped the last try if none ended.
pub fn choose_inputs(program: &Program, seed: u64) -> Result<Choice, Stop> {
    // With no critical edge, to reach every block is to take both sides of every branch.
    let mut split = program.clone();
    split.normalize_layout(Instruction::jump);
    let mut search = Search::new(&split, seed);
    search.explore()?;
    let inputs = search.covering_set().iter().map(|find| search.inputs(&find.recipe)).collect();
    Ok(Choice { inputs, step_limit: search.longest_limit })
}

struct Search<'a> {
    program: &'a Program,
    constants: Rc<[u32]>,
    random: ChaCha8Rng,
    finds: Vec<Find>,
    styles: &'static [Style],
    crosses_lanes: bool,
    /// For a compute program.
    hints: Option<Hints<'a>>,
    step_limit: u64,
    /// The most steps that a find was allowed.
    longest_limit: u64,
    effort_left: u64,
    /// As much again, for runs that are given more steps. Were they paid from the effort, a program
    /// with many runaway loops would have none left for the inputs that end.
    patience_left: u64,
    /// By block: how many runs have reached it, been given more steps, and still not ended.
    doubts: Vec<u8>,
}

/// A run that ended.
struct Find {
    recipe: Recipe,
    /// For each block `b` that it reached: `2b`, and also `2b + 1` if no discard cut it short.
    goals: Vec<usize>,
    /// See [`Interpretation::values`].
    values: Vec<Word>,
}

impl<'a> Search<'a> {
    fn new(program: &'a Program, seed: u64) -> Self {
        let sources = program.instructions().flat_map(|inst| &inst.sources);
        let constants = sources.filter_map(|source| match source.operand {
            Operand::Constant(bits) => Some(bits),
            _ => None,
        });
        let mut constants: Vec<_> = constants.chain([0]).collect();
        constants.sort_unstable();
        constants.dedup();
        let size = (program.instructions().count() + program.blocks.len()) as u64;
        let is_lane =
            |it: &Source<_>| matches!(it.operand, Operand::Special { slot: Special::LaneId, .. });
        let mut search = Self {
            program,
            constants: constants.into(),
            random: ChaCha8Rng::seed_from_u64(seed),
            finds: Vec::new(),
            styles: &STYLES,
            hints: None,
            crosses_lanes: program
                .instructions()
                .any(|inst| inst.opcode.crosses_lanes() || inst.sources.iter().any(is_lane)),
            step_limit: STEPS + STEPS_PER_INSTRUCTION * size,
            longest_limit: 0,
            doubts: vec![0; program.blocks.len()],
            effort_left: EFFORT + EFFORT_PER_INSTRUCTION * size,
            patience_left: 0,
        };
        if search.is_compute() {
            search.styles = &COMPUTE_STYLES;
            search.hints = Some(Hints::new(program));
            search.effort_left *= COMPUTE_EFFORT;
        }
        search.effort_left *= u64::from(search.invocations());
        search.patience_left = search.effort_left;
        search
    }

    fn is_compute(&self) -> bool {
        matches!(self.program.stage, Stage::Compute | Stage::Kernel)
    }

    fn workgroup_size(&self) -> [u32; 3] {
        self.program.interface.as_ref().and_then(|it| it.workgroup_size).unwrap_or(WORKGROUP)
    }

    fn invocations(&self) -> u32 {
        let declared: u32 = self.workgroup_size().iter().product();
        match (self.is_compute(), self.crosses_lanes) {
            (true, true) => declared.min(self.program.isa.warp_size()),
            (true, false) => declared.min(WORKGROUP.iter().product()),
            (false, true) => 4,
            (false, false) => 1,
        }
    }

    fn explore(&mut self) -> Result<(), Stop> {
        let mut is_met = vec![false; 2 * self.program.blocks.len()];
        let mut last_stop = Stop::OutOfSteps;
        for number in 0..if self.is_compute() { COMPUTE_TRIES } else { TRIES } {
            let wants_more = self.finds.len() < LEAST_RUNS;
            if self.effort_left == 0 || !wants_more && !is_met.contains(&false) {
                break;
            }
            let recipe =
                self.patched_recipe(number, &is_met).unwrap_or_else(|| self.next_recipe(number));
            match self.run(recipe, &is_met) {
                Ok(find) if wants_more || find.goals.iter().any(|&goal| !is_met[goal]) => {
                    find.goals.iter().for_each(|&goal| is_met[goal] = true);
                    self.finds.push(find);
                }
                Ok(_) => {}
                Err(stop) => last_stop = stop,
            }
            if self.finds.is_empty() && number >= SHORT_TRIES {
                self.step_limit = (2 * self.step_limit).min(self.effort_left);
            }
        }
        if self.finds.is_empty() { Err(last_stop) } else { Ok(()) }
    }

    /// After the first styles, three recipes in four are a find with one input changed.
    fn patched_recipe(&mut self, number: usize, is_met: &[bool]) -> Option<Recipe> {
        let hints = self
            .hints
            .as_ref()
            .filter(|_| number >= self.styles.len() && !number.is_multiple_of(4))?;
        let is_met = |block: BlockId| is_met[2 * block.index()];
        let leads_on = |&block: &BlockId| {
            is_met(block) && !self.program[block].successors.iter().all(|&to| is_met(to))
        };
        let block =
            *Vec::from_iter(self.program.block_ids().filter(leads_on)).choose(&mut self.random)?;
        let reaching =
            self.finds.iter().filter(|find| find.goals.binary_search(&(2 * block.index())).is_ok());
        let find = *Vec::from_iter(reaching).choose(&mut self.random)?;
        let inputs = self.inputs(&find.recipe);
        let read = |(origin, key)| inputs.get(Site { origin, key, kind: Kind::Unknown });
        let patch = hints.patch(block, &find.values, &read, &mut self.random)?;
        let mut recipe = find.recipe.clone();
        recipe.patches.push(patch);
        Some(recipe)
    }

    /// Each style in turn at first. From then on, every other recipe varies a find.
    fn next_recipe(&mut self, number: usize) -> Recipe {
        let styles = [0, 1].map(|which| match self.styles.get(number) {
            // Sizes and counts are uniforms. A kernel's other inputs are its data.
            Some(_) if which == 1 && self.is_compute() && number < SIZED_STYLES => STYLES[0],
            Some(&style) => style,
            None => *self.styles.choose(&mut self.random).expect("there are styles"),
        });
        let mut layer = Layer { salt: self.random.random(), rarity: 0, styles };
        let mut recipe =
            Recipe { layers: Vec::new(), patches: Vec::new(), constants: self.constants.clone() };
        if number >= self.styles.len()
            && number.is_multiple_of(if self.is_compute() { 8 } else { 2 })
            && !self.finds.is_empty()
        {
            // Later finds have been further.
            let count = self.finds.len() as u32;
            let parent = self.random.random_range(0..count).max(self.random.random_range(0..count));
            recipe.clone_from(&self.finds[parent as usize].recipe);
            layer.rarity = self.random.random_range(1..=4);
        }
        recipe.layers.push(layer);
        recipe
    }

    fn inputs(&self, recipe: &Recipe) -> Inputs {
        let mut inputs = Inputs::drawn(0, recipe.clone());
        let salt = recipe.layers[0].salt.to_le_bytes();
        if self.is_compute() {
            // Group 0 has the invocation that many programs single out.
            let (size, count) = (self.workgroup_size(), self.invocations());
            let group = [0, 1, 2].map(|axis| match salt[axis] % 16 {
                // Its ids are negative as signed numbers, and so pass a bound that is left at zero.
                0 => u32::MAX / size[axis] - 1,
                other => u32::from(other).saturating_sub(12),
            });
            let all: u32 = size.iter().product();
            if self.crosses_lanes {
                let warp = u32::from(salt[3] % 8).saturating_sub(5).min(all / count - 1);
                inputs.set_invocations(size, group, warp * count..(warp + 1) * count);
                inputs.set_warp_size(self.program.isa.warp_size());
            } else {
                // The first two, and then one from each half of the others.
                let part = (all.saturating_sub(2) / 2).max(1);
                let later = |half: u32| 2 + half * part + u32::from(salt[3 + half as usize]) % part;
                let indices = [0, 1, later(0), later(1)].into_iter().take(count as usize);
                inputs.set_invocations(size, group, indices);
            }
        } else if self.crosses_lanes {
            inputs.set_quad([salt[0], salt[1]].map(u32::from));
            if salt[2].is_multiple_of(4) {
                inputs.scatter_varyings();
            }
        }
        inputs
    }

    fn run(&mut self, recipe: Recipe, is_met: &[bool]) -> Result<Find, Stop> {
        let (inputs, mut limit) = (self.inputs(&recipe), self.step_limit);
        let (effects, reached, values) = loop {
            let Interpretation { effects, visits, steps, values } =
                interpret(self.program, &inputs, limit);
            let is_retry = limit > self.step_limit;
            let left = if is_retry { &mut self.patience_left } else { &mut self.effort_left };
            *left = left.saturating_sub(steps);
            let reached = Vec::from_iter(visits.iter().map(|&count| count > 0));
            let is_new = reached
                .iter()
                .enumerate()
                .any(|(block, &it)| it && !is_met[2 * block] && self.doubts[block] < DOUBTS);
            // A loop that never ends must leave patience for other inputs.
            let is_affordable =
                PATIENCE * limit * inputs.invocations() as u64 <= self.patience_left / 8;
            if !(effects == Err(Stop::OutOfSteps) && is_new && is_affordable) {
                if effects.is_err() && is_retry {
                    self.doubts
                        .iter_mut()
                        .zip(&reached)
                        .for_each(|(doubts, &it)| *doubts = doubts.saturating_add(it.into()));
                }
                break (effects?, reached, values);
            }
            limit *= PATIENCE;
        };
        self.longest_limit = self.longest_limit.max(limit);
        let is_cut = effects.writes().iter().any(|(place, _)| matches!(place, Place::Discard(_)));
        let blocks = (0..reached.len()).filter(|&block| reached[block]);
        let goals: Vec<_> =
            blocks.flat_map(|block| 2 * block..2 * block + 2 - usize::from(is_cut)).collect();
        Ok(Find { recipe, goals, values })
    }

    /// Few finds that meet all the goals that any does, chosen greedily.
    fn covering_set(&self) -> Vec<&Find> {
        let mut is_met = vec![false; 2 * self.program.blocks.len()];
        // Of equals the last is taken, and that should be the earliest, whose values are tame.
        let mut left: Vec<_> = self.finds.iter().rev().collect();
        let mut chosen = Vec::new();
        loop {
            let gains = left.iter().map(|find| find.goals.iter().filter(|&&g| !is_met[g]).count());
            match gains.enumerate().max_by_key(|&(_, gain)| gain) {
                Some((best, gain)) if gain > 0 || chosen.len() < LEAST_RUNS => {
                    let find = left.remove(best);
                    find.goals.iter().for_each(|&goal| is_met[goal] = true);
                    chosen.push(find);
                }
                _ => return chosen,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sim::tests::program;

    #[test]
    fn a_runaway_loop_takes_only_one_try_from_the_effort() {
        let endless = program(
            "block0 {
             } -> block1
             block1 {
                0 = PHI #0x0, 1
                1 = IADD.u32 0, #0x1
                JUMP #0x0 -> block1
             } -> block1 from block0 block1",
        );
        let mut search = Search::new(&endless, 0);
        let (whole, recipe) = (search.effort_left, search.next_recipe(0));
        assert_eq!(search.run(recipe, &[false; 4]).err(), Some(Stop::OutOfSteps));
        assert_eq!(whole - search.effort_left, search.step_limit);
        assert!(whole - search.patience_left >= PATIENCE * search.step_limit);
    }
}
