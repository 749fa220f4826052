//! What a Problem's words and instructions are called in the program that it was posed from.

use rabench_allocators::{Inst, Problem, Reg, Size, Value, Word};

/// Text for each word and instruction of a Problem.
pub struct Labels {
    /// By word: the value that defines it.
    values: Vec<Value>,
    /// By value, for those that define words.
    value_names: Vec<String>,
    words: Vec<String>,
    insts: Vec<String>,
    register: fn(Reg, Size) -> String,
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
            register: plain_register,
        }
    }

    /// `name` is asked what each result, phi, preload and constant is called. The second word of
    /// `%7` is then `%7[1]`. The instructions are to be [pushed](Self::push_inst), in order.
    pub fn new(problem: &Problem, mut name: impl FnMut(Value) -> String) -> Self {
        let values = definitions(problem);
        let mut value_names = vec![String::new(); problem.values().len()];
        let word_name = |(index, &value): (usize, &Value)| {
            let (whole, words) = (&mut value_names[value.index()], problem.words(value));
            if whole.is_empty() {
                *whole = name(value);
            }
            match words {
                [first, _, ..] => format!("{whole}[{}]", index - first.index()),
                _ => whole.clone(),
            }
        };
        let words = values.iter().enumerate().map(word_name).collect();
        Self { values, value_names, words, insts: Vec::new(), register: plain_register }
    }

    /// The same, for a machine whose listings have other names for registers than `r5` and `r5.lo`.
    #[must_use]
    pub fn with_registers(self, register: fn(Reg, Size) -> String) -> Self {
        Self { register, ..self }
    }

    /// `number` counts registers of `size`.
    pub fn register(&self, number: Reg, size: Size) -> String {
        (self.register)(number, size)
    }

    /// Gives the text of the Problem's next instruction.
    pub fn push_inst(&mut self, text: String) {
        self.insts.push(text);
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

fn plain_register(number: Reg, size: Size) -> String {
    match size {
        Size::Half => format!("{}.{}", size.register(number), ["lo", "hi"][number.index() % 2]),
        _ => number.to_string(),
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
