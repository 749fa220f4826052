use rabench_allocators::{
    Block, Component, Edit, Features, IdentityKind, Obstacle, Operand, ProblemBuilder, Reg, RegSet,
    Registry, Slot, Tier, Value, check, random,
};

use super::findings::value_of;
use super::picture::Row;
use super::reasons::Reason;
use super::trace::Point;
use super::*;
use crate::results::Metric;

fn subject(problem: Problem) -> Subject {
    let (labels, liveness) = (Labels::of_problem(&problem), Liveness::new(&problem));
    Subject { title: "<b>title".to_owned(), problem, labels, liveness }
}

fn front(subject: &Subject) -> Front {
    Program::from(subject.problem.clone()).front(&mut |_, _| {}).unwrap()
}

fn builder() -> ProblemBuilder {
    let tiers = [2, 8].map(|count| Tier { allowed: RegSet::range(0..count), may_spill: count > 2 });
    let mut builder = ProblemBuilder::new(&tiers);
    builder.block(0);
    builder
}

fn define(builder: &mut ProblemBuilder) -> Value {
    let value = builder.result(1);
    builder.inst(&[], &[Operand::new(value)]);
    value
}

/// Ends the last block, and explains an allocation that is written out.
fn answer(mut b: ProblemBuilder, registers: &[u8], edits: &[(usize, Edit)]) -> (Subject, Answer) {
    b.branch(&[], &[]);
    let subject = subject(b.finish());
    let edits = edits.iter().map(|&(inst, edit)| (Inst::new(inst), edit)).collect();
    let allocation = Allocation::new(1, registers.iter().copied().map(Reg).collect(), edits);
    check(&subject.problem, &allocation).unwrap();
    let answer = Answer::new(&subject, &front(&subject), allocation, Vec::new(), None);
    (subject, answer)
}

fn reasons(b: ProblemBuilder, registers: &[u8], edits: &[(usize, Edit)]) -> Vec<Reason> {
    answer(b, registers, edits).1.copies.iter().map(|copy| copy.reason).collect()
}

fn copy(from: u8, to: u8) -> Edit {
    Edit::Move { from: Reg(from), to: Reg(to) }
}

#[test]
fn a_copy_into_a_vector_is_a_collect_and_an_earlier_one_is_not() {
    let mut b = builder();
    let words = [(); 2].map(|()| Some(Component { value: define(&mut b), index: 0 }));
    let vector = b.identity(IdentityKind::Collect, words);
    b.inst(&[Operand::new(vector)], &[]);
    let edits = [(1, copy(0, 3)), (2, copy(3, 6)), (2, copy(6, 4)), (2, copy(4, 7))];
    let expected = [Reason::Split, Reason::Collect, Reason::Collect, Reason::Unread];
    assert_eq!(reasons(b, &[0, 5, 4], &edits), expected);
}

#[test]
fn a_tie_is_the_reason_whichever_side_is_copied() {
    let mut b = builder();
    let (source, result) = (define(&mut b), b.result(1));
    b.inst(&[Operand::new(source)], &[Operand::new(result).tied_to(0)]);
    b.inst(&[Operand::new(source)], &[]);
    for registers in [[0, 1, 1, 0], [0, 0, 0, 1]] {
        assert_eq!(reasons(b.clone(), &registers, &[(1, copy(0, 1))]), [Reason::Tie]);
    }
}

#[test]
fn a_fixed_register_is_the_reason_for_going_there_and_for_making_way() {
    let mut b = builder();
    let [lodger, fixed, clobbered] = [(); 3].map(|()| define(&mut b));
    let call = b.inst(&[Operand::new(fixed).fixed_at(Reg(0))], &[]);
    b.clobber(call, RegSet::range(2..3));
    b.inst(&[lodger, clobbered].map(Operand::new), &[]);
    let edits = [(3, copy(0, 4)), (3, copy(1, 0)), (3, copy(2, 5))];
    assert_eq!(reasons(b, &[0, 1, 2, 0, 4, 5], &edits), [Reason::Fixed; 3]);
}

#[test]
fn on_an_edge_only_the_copies_for_phis_are_put_down_to_them() {
    let mut b = builder();
    let [x, y, through] = [(); 3].map(|()| define(&mut b));
    b.jump(Block::new(1), [x, y]);
    let header = b.block(1);
    let [p, q] = [b.phi(), b.phi()];
    b.branch(&[p, q, through].map(Operand::new), &[Block::new(2), Block::new(3)]);
    b.block(1);
    b.jump(header, [q, p]);
    b.block(0);
    let edits = [(3, copy(2, 3)), (5, Edit::Swap(Reg(0), Reg(1)))];
    let (_, answer) = answer(b, &[0, 1, 2, 0, 1, 3], &edits);
    assert_eq!([Reason::Split, Reason::Phi].map(|reason| answer.moves_for(reason)), [1, 3]);
    // Only the back edge needs it in the latch.
    let bar = answer.trace.bars.iter().find(|bar| bar.cell.reg == Reg(3)).unwrap();
    assert_eq!((bar.from, bar.to), (Point::Edit(0), Point::Start(Block::new(3))));
}

#[test]
fn the_words_of_an_access_share_its_cost() {
    let mut b = builder();
    let [x, y] = [(); 2].map(|()| define(&mut b));
    b.jump(Block::new(1), []);
    b.block(2);
    b.inst(&[x, y].map(Operand::new), &[]);
    b.inst(&[Operand::new(y)], &[]);
    let fill = |slot, words| Edit::Fill { from: Slot(slot), to: Reg(4), words };
    let spill = Edit::Spill { from: Reg(0), to: Slot(0), words: 2 };
    let (_, answer) = answer(b, &[0, 1, 4, 5, 4], &[(2, spill), (3, fill(0, 2)), (4, fill(1, 1))]);
    let rows = answer.spilled.iter().map(|it| (it.values.clone(), it.spills, it.fills, it.cost));
    assert_eq!(rows.collect::<Vec<_>>(), [([y].into(), 1, 2, 50.0), ([x].into(), 1, 1, 20.0)]);
}

#[test]
fn a_phi_in_memory_is_counted_and_followed_with_the_spills_of_its_sources() {
    let mut b = builder();
    b.branch(&[], &[Block::new(1), Block::new(2)]);
    let [x, y] = [(); 2].map(|()| {
        b.block(0);
        let source = define(&mut b);
        b.jump(Block::new(3), [source]);
        source
    });
    b.block(0);
    let phi = b.phi();
    b.inst(&[Operand::new(phi)], &[]);
    let spill = Edit::Spill { from: Reg(0), to: Slot(0), words: 1 };
    let fill = Edit::Fill { from: Slot(0), to: Reg(1), words: 1 };
    let (subject, answer) = answer(b, &[0, 0, 1], &[(2, spill), (4, spill), (5, fill)]);
    let all = Spilled { values: [x, y, phi].into(), spills: 2, fills: 1, cost: 30.0 };
    assert_eq!(answer.spilled, [all]);
    let carried = |position| subject.mentions(&[&answer], Row::Edit { side: 0, position }).used;
    assert_eq!([0, 1, 2].map(carried), [vec![x, phi], vec![y, phi], vec![phi]]);
}

#[test]
fn backticks_in_a_failure_become_code_and_all_else_stays_text() {
    let mut b = builder();
    b.branch(&[], &[]);
    let subject = subject(b.finish());
    let outcome = Err(Silence::Failed("`a <b>` is ` wrong".to_owned()));
    let accounts = vec![Account { allocator: "mine".to_owned(), outcome }];
    let (study, mut page) = (Study { front: front(&subject), subject, accounts }, Vec::new());
    write_page(&[study.explanation()], Home::None, &mut page).unwrap();
    assert!(String::from_utf8(page).unwrap().contains("<code>a &#60;b&#62;</code> is ` wrong"));
}

#[test]
fn an_obstacle_is_shown_unless_it_names_what_does_not_exist() {
    for (number, expected) in [(0, "no room for w0, first in block0"), (99, "does not say where")] {
        let mut b = builder();
        define(&mut b);
        let (subject, mut answer) = answer(b, &[0], &[]);
        let (value, at) = (Some(Value::new(number)), Some(Inst::new(number)));
        answer.allocation.obstacle = Some(Obstacle { value, at });
        let accounts = vec![Account { allocator: "mine".to_owned(), outcome: Ok(answer) }];
        let text = Study { front: front(&subject), subject, accounts }.explanation().to_string();
        assert!(
            text.contains("although pressure allows tier 0") && text.contains(expected),
            "{text}"
        );
    }
}

/// Each operand lies on a bar of its register, and no two bars of a register overlap.
fn assert_bars_are_true(subject: &Subject, answer: &Answer) {
    let (problem, allocation) = (&subject.problem, &answer.allocation);
    let time = |point| match point {
        Point::Start(block) if block.index() == problem.blocks().len() => (usize::MAX, 0),
        Point::Start(block) => (problem.first_inst(block).index(), 0),
        Point::Edit(position) => (allocation.edits[position].0.index(), position + 1),
        Point::Inst(inst) => (inst.index(), usize::MAX),
    };
    let mut bars: Vec<_> =
        answer.trace.bars.iter().map(|it| (it.cell, time(it.from), time(it.to))).collect();
    bars.sort_unstable();
    assert!(bars.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].2 <= pair[1].1));
    for inst in (0..problem.inst_count()).map(Inst::new) {
        let (operands, now) =
            (problem.sources(inst).chain(problem.results(inst)), time(Point::Inst(inst)));
        let components = operands.flat_map(|id| trace::components(problem, allocation, id));
        for (reg, _) in components.filter(|(_, word)| word.is_defined()) {
            assert!(bars.iter().any(|bar| bar.0 == reg && (bar.1..=bar.2).contains(&now)));
        }
    }
}

#[test]
fn every_allocators_explanation_adds_up_to_its_metrics() {
    let (registry, mut seen) = (Registry::builtin(), [false; Reason::ALL.len()]);
    for seed in 0..100 {
        let features = [Features::NONE, Features::VERSION_2][seed as usize % 2];
        let subject = subject(random::solvable_with(seed, features));
        let mut accounts = Vec::new();
        for entry in registry.defaults() {
            let mut allocator = registry.resolve(entry.name()).unwrap().instantiate().unwrap();
            let front = front(&subject);
            let outcome = front.back(&mut *allocator, &mut |_, _| {});
            let outcome = outcome
                .map(|it| Answer::new(&subject, &front, it.allocation.unwrap(), it.metrics, None));
            if let Ok(answer) = &outcome {
                let cost: f64 = answer.spilled.iter().map(|spilled| spilled.cost).sum();
                assert_eq!(Some(cost.round()), value_of(&answer.metrics, &Metric::SpillCost));
                let moves = Reason::ALL.map(|reason| answer.moves_for(reason));
                assert_eq!(
                    Some(moves.iter().sum::<usize>() as f64),
                    value_of(&answer.metrics, &Metric::Moves)
                );
                seen.iter_mut().zip(moves).for_each(|(seen, moves)| *seen |= moves > 0);
                assert_bars_are_true(&subject, answer);
            }
            let outcome = outcome.map_err(|failure| Silence::Failed(failure.to_string()));
            accounts.push(Account { allocator: format!("<i>{}", entry.name()), outcome });
        }
        for pair in accounts.chunks(2) {
            let explanation = Explanation {
                subject: &subject,
                accounts: pair.iter().collect(),
                causes: Ok(None),
            };
            let mut page = Vec::new();
            write_page(&[explanation], Home::None, &mut page).unwrap();
            let page = String::from_utf8(page).unwrap();
            assert!(!page.contains("<b>title") && !page.contains("<i>") && !page.contains("NaN"));
            for link in page.split("href=\"#").skip(1).filter_map(|rest| rest.split('"').next()) {
                assert!(page.contains(&format!("id=\"{link}\"")), "{link} leads nowhere");
            }
        }
    }
    assert_eq!(seen[..7], [true; 7]);
}
