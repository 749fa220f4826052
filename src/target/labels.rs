//! What a Problem's words and instructions are called in the program that it was posed from.

use super::{Posed, Prepared, Target, is_posed};
use crate::allocators::{Inst, Origin, Problem, Value, Word};
use crate::ir::{self, BlockId};

/// Text for each word and instruction of a Problem.
pub(crate) struct Labels {
    /// By word: the value that defines it.
    values: Vec<Value>,
    /// By value, for those that define words.
    value_names: Vec<String>,
    words: Vec<String>,
    insts: Vec<String>,
}

impl Labels {
    /// The names in the Problem's own listing, for one that comes without its program.
    pub fn of_problem(problem: &Problem) -> Self {
        let words: Vec<_> = (0..problem.word_count()).map(|w| Word::new(w).to_string()).collect();
        let value_names = problem.values().map(|value| vector(problem.words(value), &words));
        let listing = problem.to_string();
        let insts = listing.lines().filter_map(|line| line.strip_prefix("  ")?.split_once(": "));
        Self {
            values: definitions(problem),
            value_names: value_names.collect(),
            insts: insts.map(|(_, text)| text.to_owned()).collect(),
            words,
        }
    }

    /// `%7` is the listing's value 7, and `%7[1]` its second word. No identity has a name: an
    /// instruction shows the words that it reads.
    pub fn of_program(target: &dyn Target, prepared: &Prepared, posed: &Posed) -> Self {
        let (program, problem) = (&prepared.program, &posed.problem);
        let mut value_names = vec![String::new(); problem.values().len()];
        for &result in program.instructions().flat_map(|inst| &inst.results) {
            value_names[posed.value(result).index()] = format!("%{}", program.number(result));
        }
        let values = definitions(problem);
        let mut words = Vec::with_capacity(values.len());
        for (word, &value) in (0..).map(Word::new).zip(&values) {
            let name = &mut value_names[value.index()];
            match problem.origin(word) {
                Origin::Constant => *name = posed.constant(word).to_string(),
                Origin::Preload(reg) => *name = format!("%{reg}"),
                Origin::Phi(_) | Origin::Result(_) => {}
            }
            words.push(match problem.words(value) {
                [first, _, ..] => format!("{name}[{}]", word.index() - first.index()),
                _ => name.clone(),
            });
        }
        let mut labels = Self { values, value_names, words, insts: Vec::new() };
        for id in program.block_ids() {
            labels.add_block(target, &program[id], id, posed);
        }
        labels
    }

    fn add_block(
        &mut self,
        target: &dyn Target,
        block: &ir::Block<ir::Value>,
        id: BlockId,
        posed: &Posed,
    ) {
        let problem = &posed.problem;
        for inst in block.instructions.iter().filter(|inst| is_posed(target, inst)) {
            let named = inst.map_variables(|_, value| self.operand(problem, posed.value(value)));
            self.insts.push(named.to_string());
        }
        if block.branch().is_none() {
            self.insts.push(match block.successors[..] {
                [] => "(exit)".to_owned(),
                [next, ..] => format!("(on to {next})"),
            });
        }
        let sources = problem.phi_sources(crate::allocators::Block::new(id.index()));
        if !sources.is_empty() {
            let names: Vec<_> = sources.iter().map(|&it| self.operand(problem, it)).collect();
            let terminator = self.insts.last_mut().expect("it has just been added");
            *terminator += &format!(" with {}", names.join(" "));
        }
    }

    /// The name of a whole definition, or else its words.
    pub fn operand(&self, problem: &Problem, value: Value) -> String {
        let words = problem.words(value);
        match self.values.get(words[0].index()) {
            Some(&whole) if problem.words(whole) == words => self.value(whole).to_owned(),
            _ => vector(words, &self.words),
        }
    }

    /// The result, phi, preload or constant that `word` is a part of.
    pub fn definition(&self, word: Word) -> Value {
        self.values[word.index()]
    }

    /// The name of a [definition](Self::definition).
    pub fn value(&self, value: Value) -> &str {
        &self.value_names[value.index()]
    }

    pub fn word(&self, word: Word) -> &str {
        &self.words[word.index()]
    }

    pub fn inst(&self, inst: Inst) -> &str {
        &self.insts[inst.index()]
    }
}

/// By word: the first value that lists it. Identities come after what they rename.
fn definitions(problem: &Problem) -> Vec<Value> {
    let mut values = vec![Value::new(0); problem.word_count()];
    for value in problem.values().rev() {
        let words = problem.words(value).iter().filter(|word| word.is_defined());
        words.for_each(|word| values[word.index()] = value);
    }
    values
}

fn vector(words: &[Word], names: &[String]) -> String {
    let name = |word: &Word| names.get(word.index()).map_or("_", String::as_str);
    match words {
        [word] => name(word).to_owned(),
        _ => format!("[{}]", words.iter().map(name).collect::<Vec<_>>().join(" ")),
    }
}
