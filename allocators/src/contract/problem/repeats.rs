//! A problem in which some instructions run a second time, and the way back from its answers.
//!
//! Each repeat is an ordinary instruction there, with a result of its own. So an allocator needs to
//! know nothing of recomputation, and sees to a repeat's registers as it does to any others.

use super::{Advice, InstData, Span, ValueData};
use crate::{Allocation, Edit, Inst, Obstacle, Operand, Origin, Problem, Value, Word};

/// Which instructions to repeat where, and who reads the new results.
#[derive(Clone, Debug, Default)]
pub(crate) struct Repeats {
    repeats: Vec<Repeat>,
    renames: Vec<Rename>,
    /// The number of the next new word.
    next_word: usize,
    /// The latest problem that was derived. It has no identities, and its new words come after all
    /// the others, so it would not pass validation.
    derived: Problem,
}

#[derive(Clone, Copy, Debug)]
struct Repeat {
    before: Inst,
    original: Inst,
    /// The first word of its result.
    first: Word,
}

/// A reader takes a new word for an old one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rename {
    /// The instruction that is the reader, or that the reader precedes.
    inst: Inst,
    /// The first word of the repeat that is the reader, or else [`Word::UNDEFINED`], which sorts last.
    repeat: Word,
    old: Word,
    new: Word,
}

impl Repeats {
    pub fn reset(&mut self, problem: &Problem) {
        self.repeats.clear();
        self.renames.clear();
        self.next_word = problem.word_count();
    }

    pub fn is_empty(&self) -> bool {
        self.repeats.is_empty()
    }

    /// Repeats `original`, which dominates `before`, after the repeats that stand there already. Returns
    /// the first word of the new result.
    pub fn add(&mut self, problem: &Problem, original: Inst, before: Inst) -> Word {
        let first = Word::new(self.next_word);
        self.next_word += problem.repeated_words(original).len();
        self.repeats.push(Repeat { before, original, first });
        first
    }

    /// Makes `inst`, and the phis that it gives to, read `new` for `old`.
    pub fn rename(&mut self, inst: Inst, old: Word, new: Word) {
        self.rename_in_repeat(inst, Word::UNDEFINED, old, new);
    }

    /// The same for the repeat before `inst` whose result starts with `repeat`.
    pub fn rename_in_repeat(&mut self, inst: Inst, repeat: Word, old: Word, new: Word) {
        self.renames.push(Rename { inst, repeat, old, new });
    }

    pub fn derived(&self) -> &Problem {
        &self.derived
    }

    /// Makes the [`derived`](Self::derived) problem: `problem` with the repeats in it.
    pub fn derive(&mut self, problem: &Problem) {
        self.repeats.sort_unstable_by_key(|it| (it.before, it.first));
        self.renames.sort_unstable();
        self.derived.start_from(problem, self.next_word);
        let (derived, mut repeats, mut renames) =
            (&mut self.derived, &self.repeats[..], &self.renames[..]);
        let mut renames_of = |inst: Inst, repeat: Word| {
            let count =
                renames.iter().take_while(|it| (it.inst, it.repeat) == (inst, repeat)).count();
            renames.split_off(..count).expect("they have been counted")
        };
        for block in problem.blocks() {
            let (start, mut own) = (derived.insts.len(), &[][..]);
            for inst in problem.insts(block) {
                while let [Repeat { before, original, first }, rest @ ..] = repeats
                    && *before == inst
                {
                    let count = problem.repeated_words(*original).len();
                    let result = derived
                        .add_value((0..count).map(|offset| Word::new(first.index() + offset)));
                    derived.copy_inst(problem, *original, renames_of(inst, *first), Some(result));
                    repeats = rest;
                }
                own = renames_of(inst, Word::UNDEFINED);
                derived.copy_inst(problem, inst, own, None);
            }
            for source in
                problem.blocks[block.index()].phi_sources.range().filter(|_| !own.is_empty())
            {
                derived.phi_sources[source] = derived.renamed(problem.phi_sources[source], own);
            }
            derived.blocks[block.index()].insts = Span::new(start, derived.insts.len());
        }
    }

    /// The answer to `problem` that `answer` to the derived one stands for.
    pub fn raise(&self, problem: &Problem, answer: &Allocation) -> Allocation {
        let mut raised =
            Allocation::new(0, Vec::with_capacity(problem.operand_count()), Vec::new());
        let (mut edits, mut copied) = (answer.edits.iter().peekable(), 0);
        let mut raise_edits = |until: Inst, shift: usize, raised: &mut Allocation| {
            let due = std::iter::from_fn(|| edits.next_if(|it| it.0 <= until));
            raised.edits.extend(due.map(|&(inst, edit)| (Inst::new(inst.index() - shift), edit)));
        };
        for (earlier, repeat) in self.repeats.iter().enumerate() {
            let inst = Inst::new(repeat.before.index() + earlier);
            raise_edits(inst, earlier, &mut raised);
            let data = self.derived.insts[inst.index()];
            let [start, result] = [data.first_source, data.first_result].map(|it| it as usize);
            raised.registers.extend(&answer.registers[copied..start]);
            raised.remat_sources.extend(&answer.registers[start..result]);
            let word = problem.repeated_words(repeat.original)[0];
            raised.edits.push((repeat.before, Edit::Remat { word, to: answer.registers[result] }));
            copied = result + 1;
        }
        raise_edits(Inst(u32::MAX), self.repeats.len(), &mut raised);
        raised.registers.extend(&answer.registers[copied..]);
        raised
    }

    /// The place in the problem that one in the derived problem stands for.
    pub fn raise_obstacle(&self, obstacle: Obstacle) -> Obstacle {
        Obstacle { value: None, at: obstacle.at.map(|inst| self.raise_inst(inst)) }
    }

    /// The instruction that `inst` of the derived problem is, or precedes.
    pub fn raise_inst(&self, inst: Inst) -> Inst {
        let is_earlier = |&(n, it): &(usize, &Repeat)| it.before.index() + n < inst.index();
        Inst::new(inst.index() - self.repeats.iter().enumerate().take_while(is_earlier).count())
    }

    /// The word of `problem` that one of the derived problem is equal to.
    pub fn raise_word(&self, problem: &Problem, word: Word) -> Word {
        match self.derived.origin(word) {
            Origin::Result(inst) if word.index() >= problem.word_count() => {
                let repeat = self.repeats[inst.index() - self.raise_inst(inst).index()];
                problem.repeated_words(repeat.original)[word.index() - repeat.first.index()]
            }
            _ => word,
        }
    }
}

impl Problem {
    /// The words that a repeatable instruction writes.
    #[inline]
    pub(crate) fn repeated_words(&self, inst: Inst) -> &[Word] {
        self.operand_words(self.results(inst).next().expect("it has one result"))
    }

    /// Becomes `problem` without its instructions, and with room for so many `words`.
    fn start_from(&mut self, problem: &Problem, words: usize) {
        macro_rules! copy {
            ($($field:ident),*) => { $(self.$field.clone_from(&problem.$field);)* };
        }
        copy!(tiers, origins, values, value_words, preloads, blocks, neighbours, phis, phi_sources);
        copy!(clobber_sets, features, classes);
        self.origins.resize(words, Origin::Constant);
        self.insts.clear();
        self.operands.clear();
        self.scalar_words.clear();
        self.advice.clear();
        let Advice { wishes, edit_costs, weights, core, banks, .. } = &problem.advice;
        (self.advice.edit_costs, self.advice.core) = (*edit_costs, *core);
        self.advice.wishes.clone_from(wishes);
        self.advice.weights.clone_from(weights);
        self.advice.banks.clone_from(banks);
    }

    /// Appends `inst` of `problem`, perhaps with another `result`.
    #[inline]
    fn copy_inst(
        &mut self,
        problem: &Problem,
        inst: Inst,
        renames: &[Rename],
        result: Option<Value>,
    ) {
        let (data, start) = (problem.insts[inst.index()], self.operands.len());
        let operands = data.first_source as usize..data.end as usize;
        self.operands.extend_from_slice(&problem.operands[operands.clone()]);
        self.scalar_words.extend_from_slice(&problem.scalar_words[operands]);
        let (first_result, end) = (start + problem.sources(inst).len(), self.operands.len());
        for id in (start..first_result).filter(|_| !renames.is_empty()) {
            let value = self.renamed(self.operands[id].value, renames);
            self.set_value(id, value);
        }
        result.into_iter().for_each(|value| self.set_value(first_result, value));
        let copy = Inst::new(self.insts.len());
        for Operand { value, .. } in &self.operands[first_result..] {
            let words = &self.value_words[self.values[value.index()].words.range()];
            words.iter().for_each(|word| self.origins[word.index()] = Origin::Result(copy));
        }
        let [first_source, first_result, end] = [start, first_result, end].map(|it| it as u32);
        self.insts.push(InstData { first_source, first_result, end, ..data });
        self.advice.timings.extend(problem.timing(inst));
        self.advice.kinds.extend(problem.kind(inst));
        self.advice.banked_sources.extend(problem.advice.banked_sources.get(inst.index()));
    }

    fn set_value(&mut self, operand: usize, value: Value) {
        self.operands[operand].value = value;
        self.scalar_words[operand] = self.values[value.index()].scalar;
    }

    fn renamed(&mut self, value: Value, renames: &[Rename]) -> Value {
        let new = |&word: &Word| renames.iter().find(|it| it.old == word).map_or(word, |it| it.new);
        let words: smallvec::SmallVec<[Word; 4]> = self.words(value).iter().map(new).collect();
        if words[..] == *self.words(value) { value } else { self.add_value(words) }
    }

    fn add_value(&mut self, words: impl IntoIterator<Item = Word>) -> Value {
        let start = self.value_words.len();
        self.value_words.extend(words);
        let scalar = if let [word] = self.value_words[start..] { word } else { Word::UNDEFINED };
        self.values.push(ValueData { words: Span::new(start, self.value_words.len()), scalar });
        Value::new(self.values.len() - 1)
    }
}
