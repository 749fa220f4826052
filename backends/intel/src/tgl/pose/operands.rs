//! The operands of one instruction, with the hardware's rules as their constraints.

use std::ops::Range;

use rabench_allocators::{Component, Operand, OperandId};
use smallvec::SmallVec;

use super::liveness::Access;
use super::{Binding, Contents, Poser, Step};
use crate::brw::{Inst, Op};
use crate::tgl::file;

/// A source of the Problem. Operands that lie within the same registers share one.
struct Source {
    variables: Range<usize>,
    contents: Contents,
    is_payload: bool,
}

impl Poser<'_> {
    pub(super) fn instruction(&mut self, index: usize, access: Access) {
        let inst = self.insts[index];
        let written = self.variables.of(&inst.dst);
        let clobbers_early = clobbers_early(inst);
        let mut sources: SmallVec<[Source; 4]> = SmallVec::new();

        // The tied source is the first, if there is one.
        let kept = self.kept(inst, access);
        let is_inside =
            |read: &Range<usize>| written.start <= read.start && read.end <= written.end;
        let reads = inst.srcs.iter().map(|src| self.variables.of(src));
        let updates = reads.clone().any(|read| !read.is_empty() && is_inside(&read));
        let is_tied = kept.iter().any(Option::is_some) || clobbers_early && updates;
        if is_tied {
            sources.push(Source { variables: written.clone(), contents: kept, is_payload: false });
        }

        let mut places: SmallVec<[Option<(usize, usize)>; 4]> = SmallVec::new();
        for (number, read) in reads.enumerate() {
            let is_payload = inst.op == Op::Send && number >= 2;
            let shared = match is_tied && is_inside(&read) {
                _ if is_payload || read.is_empty() => None,
                true => Some(0),
                false => sources.iter().position(|source| source.variables == read),
            };
            places.push((!read.is_empty()).then(|| {
                let contents = self.held(read.clone());
                let Some(at) = shared else {
                    sources.push(Source { variables: read, contents, is_payload });
                    return (sources.len() - 1, 0);
                };
                let shift = read.start - sources[at].variables.start;
                sources[at].contents[shift..][..read.len()].copy_from_slice(&contents);
                (at, shift)
            }));
        }

        let is_apart = sources.iter().filter(|source| source.is_payload).count() == 2;
        self.fill_holes(&mut sources, usize::from(is_tied), is_apart);
        let (first, banked) = (self.operand_count, banked_sources(inst, &places));
        let bind = |(at, shift)| Binding { operand: OperandId::new(first + at), shift };
        let result = (!written.is_empty()).then_some((sources.len(), 0));
        let bindings = [result].into_iter().chain(places).map(|it| it.map(bind)).collect();

        let sources = sources.into_iter().map(|Source { contents, is_payload, .. }| {
            let mut operand = Operand::new(self.vector(contents));
            operand.apart = is_payload && is_apart;
            let is_last = is_payload && inst.message.eot;
            operand.class = is_last.then(|| self.builder.class(file::end_of_thread()));
            operand
        });
        let sources: SmallVec<[Operand; 4]> = sources.collect();
        let result = result.map(|_| {
            let mut operand = Operand::new(self.builder.result(written.len()));
            operand.tied = is_tied.then_some(0);
            operand.early_clobber = clobbers_early && sources.len() > usize::from(is_tied);
            self.define(written, operand.value);
            operand
        });
        let posed = self.push(&sources, result.as_slice(), Step::Inst { index, bindings });
        if let Some(numbers) = banked {
            self.builder.banked_sources(posed, numbers);
        }
    }

    /// Gives words to the undefined registers of sources, from number `first` on, that take room
    /// all the same: two payloads must not overlap at all, and no source may run past g127.
    fn fill_holes(&mut self, sources: &mut [Source], first: usize, is_apart: bool) {
        let mut holes: SmallVec<[(usize, usize); 4]> = SmallVec::new();
        for (at, Source { contents, is_payload, .. }) in sources.iter().enumerate().skip(first) {
            let is_last = |shift| shift > 0 && shift + 1 == contents.len();
            let matters = |&shift: &usize| *is_payload && is_apart || is_last(shift);
            let undefined = (0..contents.len()).filter(|&shift| contents[shift].is_none());
            holes.extend(undefined.filter(matters).map(|shift| (at, shift)));
        }
        let first_operand = self.operand_count + holes.len();
        for (at, shift) in holes {
            let value = self.builder.result(1);
            sources[at].contents[shift] = Some(Component { value, index: 0 });
            let binding = Binding { operand: OperandId::new(first_operand + at), shift };
            self.push(&[], &[Operand::new(value)], Step::Filler(binding));
        }
    }
}

/// The two sources of the Problem that can be in conflict for a bank. `places` has the number of each
/// of the instruction's own, and how far into that it starts.
fn banked_sources(inst: &Inst, places: &[Option<(usize, usize)>]) -> Option<[u8; 2]> {
    let &[first, Some(second @ (a, 0)), Some(third @ (b, 0))] = places else { return None };
    let is_read_once = a == b || first == Some(second) || first == Some(third);
    (crate::finish::reads_banks(inst) && !is_read_once).then_some([a as u8, b as u8])
}

/// Whether the result must keep clear of the sources, other than by being one of them.
fn clobbers_early(inst: &Inst) -> bool {
    let mut registers = inst.srcs.iter().filter(|src| src.is_register());
    inst.dst.is_register() && registers.any(|src| inst.is_compressed() || inst.has_hazard(src))
}
