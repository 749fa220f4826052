use std::io;
use std::path::Path;

use rabench_allocators::{
    Allocation, Allocator, Edit, Inst, OperandId, Origin, Problem, Reg, Registry, Slot,
};
use rabench_backend::pipeline::{Pipeline, Program};
use rabench_backend::{File, Settings};

use super::*;
use crate::explain::{Account, Study};
use crate::runner::{Input, Worker};
use crate::targets::{self, Target};

fn target(name: &str) -> (&'static Target, Pipeline) {
    let target = targets::ALL.iter().find(|target| target.name == name).unwrap();
    (target, target.pipeline(None, Settings::default()).unwrap())
}

fn program(name: &str, text: &str) -> Program {
    let settings = Settings { no_opt: true, ..Settings::default() };
    let include = |_: &Path, _| Err(io::Error::other("a listing includes nothing"));
    let file = File::new(Path::new("case"), text.as_bytes(), &include);
    let pipeline = target(name).0.pipeline(None, settings).unwrap();
    pipeline.read(&file).unwrap().remove(0).program.unwrap()
}

/// An allocator that has its answer already.
struct Given(Allocation);

impl Allocator for Given {
    fn allocate(&mut self, _: &Problem) -> Result<Allocation, rabench_allocators::Error> {
        Ok(self.0.clone())
    }
}

/// Gives each word a register of its own, from r8 up, in an even pair.
fn apart(problem: &Problem) -> Allocation {
    let base = |operand| {
        let word = problem.operand_words(OperandId::new(operand))[0];
        match problem.origin(word) {
            Origin::Preload(reg) => reg,
            _ => problem.operand(OperandId::new(operand)).fixed.unwrap_or_else(|| {
                let whole = problem.values().find(|&it| problem.words(it).contains(&word)).unwrap();
                let first = problem.words(whole)[0].index();
                Reg((8 + 2 * first + word.index() - first) as u8)
            }),
        }
    };
    let roomiest = problem.tiers().iter().rposition(|tier| tier.allowed.len() % 2 == 0).unwrap();
    Allocation::new(roomiest, (0..problem.operand_count()).map(base).collect(), Vec::new())
}

/// The operands that start with the word called `name`.
fn operands(subject: &Subject, name: &str) -> Vec<usize> {
    let first = |&it: &usize| subject.problem.operand_words(OperandId::new(it))[0];
    (0..subject.problem.operand_count())
        .filter(|it| subject.labels.word(first(it)) == name)
        .collect()
}

/// Explains an allocation that reuses no register against one that `spoil` has changed.
fn explain(name: &str, text: &str, spoil: impl Fn(&Subject, &mut Allocation)) -> String {
    let mut study = Study::new("case", program(name, text), &mut Worker::new(&[]), &[]).unwrap();
    let Study { subject, front, accounts } = &mut study;
    let [good, mut bad] = [(); 2].map(|()| apart(&subject.problem));
    spoil(subject, &mut bad);
    for (name, allocation) in [("good", good), ("bad", bad)] {
        let compiled = front.back(&mut Given(allocation), &mut |_, _| {}).unwrap();
        let (allocation, code) =
            (compiled.allocation.unwrap(), compiled.code.map(|it| it.to_string()));
        let answer = Answer::new(subject, front, allocation, compiled.metrics, code);
        accounts.push(Account { allocator: name.to_owned(), outcome: Ok(answer) });
    }
    study.explanation().to_string()
}

/// Puts `new` in the register that is `offset` past that of `old`.
fn reusing(old: &str, offset: usize, new: &str) -> impl Fn(&Subject, &mut Allocation) {
    move |subject, allocation| {
        let reg = allocation.registers[operands(subject, old)[0]].plus(offset);
        operands(subject, new).into_iter().for_each(|it| allocation.registers[it] = reg);
    }
}

#[track_caller]
fn assert_says(text: &str, sentences: &[&str]) {
    for sentence in sentences {
        assert!(text.contains(sentence), "no {sentence:?} in\n{text}");
    }
}

/// A chain for each of a tuple's slots, which can run side by side.
const CHAINS: &str = "shader: MESA_SHADER_COMPUTE
block0 {
   0 = MOV.i32 r60
   1 = MOV.i32 r61
   2 = FMA.f32 0, 0, 0
   3 = FMA.f32 2, 2, 2
   4 = FMA.f32 3, 3, 3
   5 = IADD.u32 1, 1
   6 = IADD.u32 5, 5
   7 = IADD.u32 6, 6
   STORE.i32 0, 4, 7, byte_offset:0
}
";

#[test]
fn on_bifrost_a_reuse_keeps_two_chains_out_of_the_same_tuples() {
    let text = explain("bifrost", CHAINS, reusing("%3", 0, "%5"));
    assert_says(
        &text,
        &[
            "== block0: bad has 1 more tuple",
            "from the block's end, where good has inst2 and bad has inst5:",
            "holds %3, which inst2 reads. Later inst3 overwrites the register with %5, and so cannot go first. \
         good does not have this dependency. Moving %5 to a spare register saves 1 tuple.",
        ],
    );
    assert!(!text.contains("No cause"), "{text}");
}

#[test]
fn a_reuse_that_costs_nothing_is_not_blamed() {
    let harmless = reusing("%2", 0, "%4");
    assert!(!explain("bifrost", CHAINS, &harmless).contains("schedules"));
    let text = explain("bifrost", CHAINS, |subject, allocation| {
        harmless(subject, allocation);
        reusing("%3", 0, "%5")(subject, allocation);
    });
    assert!(text.contains("holds %3") && !text.contains("holds %2"), "{text}");
}

#[test]
fn added_moves_are_not_put_down_to_a_reuse() {
    let text = explain("bifrost", CHAINS, |subject, allocation| {
        let reg = allocation.registers[operands(subject, "%7")[0]];
        let steps = [reg, Reg(40), Reg(41), Reg(42), reg];
        let moves =
            steps.windows(2).map(|it| (Inst::new(6), Edit::Move { from: it[0], to: it[1] }));
        allocation.edits.extend(moves);
    });
    assert_says(&text, &["bad has a copy before inst6", "on or waiting for its edits"]);
    assert!(!text.contains("holds"), "{text}");
}

#[test]
fn on_bifrost_overwriting_the_data_of_a_store_takes_another_clause() {
    let program = "shader: MESA_SHADER_COMPUTE
        block0 {
           0 = MOV.i32 r60
           1 = MOV.i32 r61
           2 = FMA.f32 0, 0, 0
           STORE.i32 2, 0, 1, byte_offset:0
           3 = IADD.u32 1, 1
        }";
    let text = explain("bifrost", program, reusing("%2", 0, "%3"));
    assert_says(
        &text,
        &[
            "1 more clause",
            "holds %2, which inst1 reads. Later inst2 overwrites the register with %3",
        ],
    );
}

#[test]
fn on_valhall_overwriting_an_unread_result_waits_for_it_in_another_block() {
    let program = "shader: MESA_SHADER_COMPUTE
        block0 {
           0 = LOAD.i64 u0, u0[1], byte_offset:0
           1, 2 = SPLIT.i32 0
        } -> block1
        block1 {
           3 = FADD.f32 u1, u1
           4 = FADD.f32 3, 3
        } from block0";
    let text = explain("valhall", program, reusing("%0[0]", 1, "%4"));
    assert_says(
        &text,
        &[
            "== block1: bad has 1 more wait",
            "holds %0[1], which inst0 writes. Later inst3 overwrites the register with %4, and so must wait.",
            "saves 1 wait.",
        ],
    );
}

#[test]
fn on_adreno_a_reuse_leaves_delay_slots_empty() {
    let program = "shader: VERT
        block0 {
            mul.f ssa_1, c0.x, c0.y
            mul.f ssa_2, ssa_1, c0.y
            mul.f ssa_3, ssa_2, c0.y
            add.f ssa_4, c1.x, c0.y
            add.f ssa_5, ssa_4, c0.y
            add.f ssa_6, ssa_5, c0.y
            end ssa_3, ssa_6
        }";
    let text = explain("a630", program, reusing("ssa_2", 0, "ssa_4"));
    assert_says(
        &text,
        &[
            "== block0: bad has 8 more nops",
            "r2.z holds ssa_2, which inst2 reads. Later inst3 overwrites the register with ssa_4, and so cannot go first.",
            "saves 8 nops.",
        ],
    );
}

/// The last reader is the `add.f`, but the wait is for the `rcp`.
#[test]
fn on_adreno_a_flag_is_put_down_to_the_reader_that_reads_late() {
    let program = "shader: VERT
        block0 {
            mul.f ssa_1, c0.x, c0.y
            rcp ssa_2, ssa_1
            add.f ssa_3, ssa_1, c0.y
            mul.f ssa_4, ssa_3, c0.y
            mul.f ssa_5, ssa_4, c0.y
            end ssa_5
        }";
    let text = explain("a630", program, reusing("ssa_1", 0, "ssa_4"));
    assert_says(
        &text,
        &[
            "r2.x holds ssa_1, which inst1 reads. Later inst3 overwrites the register with ssa_4, and so must wait.",
            "saves 1 (ss) flag.",
        ],
    );
}

const PAYLOAD: &str = "shader: MESA_SHADER_COMPUTE
START B0
add(8) v0:F, g2<8,8,1>:F, g3<8,8,1>:F
send(8) (mlen: 1) (null), 33554432u, 0u, v0, (null) Desc 0x00040001
add(8) v1:F, g2<8,8,1>:F, g4<8,8,1>:F
mul(8) v2:F, v1:F, v1:F
send(8) (mlen: 1) (EOT) (null), 33554432u, 0u, g112, (null) Desc 0x00031000
END B0";

/// An instruction has no room for both a distance and a wait for sources.
#[test]
fn on_intel_overwriting_a_payload_takes_a_sync() {
    let text = explain("tgl", PAYLOAD, reusing("v0", 0, "v2"));
    assert_says(
        &text,
        &[
            "== block0: bad has 1 more sync",
            "holds v0, which inst1 reads. Later inst3 overwrites the register with v2, and so must wait.",
        ],
    );
}

/// A move ignores the mask, so its reader cannot carry the wait for it.
#[test]
fn on_intel_a_sync_for_an_added_move_is_put_down_to_it() {
    let text = explain("tgl", PAYLOAD, |subject, allocation| {
        let [result, sources @ ..] = &operands(subject, "v1")[..] else { unreachable!() };
        let (from, to) = (allocation.registers[*result], Reg(60));
        allocation.edits.push((Inst::new(3), Edit::Move { from, to }));
        sources.iter().for_each(|&source| allocation.registers[source] = to);
    });
    assert_says(&text, &["bad spends 1 more sync on or waiting for its edits"]);
}

/// `finish` joins these into three messages, which it would join into one if it met them again.
#[test]
fn on_intel_the_listing_joins_no_more_messages_than_the_code() {
    let Study { subject, front, .. } =
        Study::new("case", program("tgl", PAYLOAD), &mut Worker::new(&[]), &[]).unwrap();
    let mut allocation = apart(&subject.problem);
    allocation.tier = subject.problem.tiers().len() - 1;
    let spill = |n: u8| Edit::Spill { from: Reg(40 + n), to: Slot(n.into()), words: 1 };
    allocation.edits.extend([0, 3, 2, 1].map(|n| (Inst::new(3), spill(n))));
    let compiled = front.back(&mut Given(allocation), &mut |_, _| {}).unwrap();
    let (allocation, code) = (compiled.allocation.unwrap(), compiled.code.map(|it| it.to_string()));
    assert_eq!(allocation.edits.len(), 3);
    assert_is_listed("case", &Answer::new(&subject, &front, allocation, compiled.metrics, code));
}

/// The listing is the code that was measured, and has a line for all that it should.
fn assert_is_listed(title: &str, answer: &Answer) {
    let listing = answer.listing.as_ref().unwrap_or_else(|| panic!("{title} is not listed"));
    assert!(answer.is_listed && listing.text == answer.code, "{title}");
    assert!(listing.lines.iter().all(|line| line.number.is_some()), "{title}");
    let text: Vec<_> = listing.text.iter().flat_map(|text| text.lines()).collect();
    let mut lines = HashMap::<_, String>::new();
    for line in &listing.lines {
        for &site in &line.sites {
            *lines.entry(site).or_default() += text[line.number.unwrap()];
        }
    }
    for (position, (_, edit)) in answer.allocation.edits.iter().enumerate() {
        let words = match edit {
            Edit::Spill { .. } => ["STORE", "stp", "send"],
            Edit::Fill { .. } => ["LOAD", "ldp", "send"],
            _ => continue,
        };
        let code = &lines[&Site::Edit(position)];
        assert!(words.iter().any(|word| code.contains(word)), "{title}: {edit} is {code}");
    }
}

/// Compares `lcra` with `lcra-classic` on every `stride`th bundled shader. Returns, for each shader whose
/// schedules differ, whether some of the difference has a cause.
fn sweep(name: &str, stride: usize) -> Vec<bool> {
    let ((target, pipeline), registry) = (target(name), Registry::builtin());
    let allocators = ["lcra-classic", "lcra"].map(|name| registry.resolve(name).unwrap().into());
    let (worker, mut found) = (&mut Worker::new(&allocators), Vec::new());
    let inputs = Input::bundled(target.files, &pipeline, 0);
    for shader in
        inputs.iter().step_by(stride).flat_map(|input| input.read(&pipeline).unwrap().shaders)
    {
        let (title, Ok(program)) = (shader.title(), shader.program) else { continue };
        let study = Study::new(&title, program, worker, &[0, 1]).unwrap();
        let answers = study.accounts.iter().filter_map(|account| account.outcome.as_ref().ok());
        answers.for_each(|answer| assert_is_listed(&title, answer));
        let explanation = study.explain(study.accounts.iter().collect(), Effort::Brief);
        let Some(Causes { gaps, .. }) = explanation.causes.unwrap() else { continue };
        for gap in &gaps {
            assert_eq!(gap.shares().into_iter().sum::<Tally>(), gap.excess, "{title}");
        }
        found.push(gaps.iter().any(|gap| gap.unexplained() != gap.excess));
    }
    found
}

#[test]
fn most_differences_in_a_sample_of_the_bundled_shaders_get_a_cause() {
    let samples =
        [("bifrost", 11), ("valhall", 11), ("a630", 4), ("tgl", 2), ("adreno", 17), ("gen12", 17)];
    for (name, stride) in samples {
        let found = sweep(name, stride);
        assert!(2 * found.iter().filter(|&&it| it).count() > found.len(), "{name}");
    }
}
