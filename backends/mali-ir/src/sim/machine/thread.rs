//! One invocation's registers, spill slots and messages.
//!
//! A message may read its staging sources and write its results at any moment until it is awaited.
//! Rather than pick a moment, the thread carries it out at once and holds those registers: an
//! access whose outcome would depend on the moment is a fault.

use std::collections::BTreeMap;

use rabench_allocators::RegSet;

use super::contents::Contents;
use super::latency::Latency;
use super::{Fault, Hazard, Launch, Poison, Tally};
use crate::ir::{
    self, BlockId, Field, Message, Opcode, Operand, Registers, Segment, Special, Swizzle,
};
use crate::sim::{Control, Environment, Pause, Results, execute};

type Instruction = ir::Instruction<Registers>;

/// What a wait names messages by, such as a scoreboard slot.
pub type Token = u8;

/// A message that has not been awaited.
struct InFlight<'a> {
    instruction: &'a Instruction,
    token: Token,
    /// The cycle in which it was sent.
    sent: u64,
    reads: RegSet,
    writes: RegSet,
}

/// The state of one invocation.
pub struct Thread<'a> {
    launch: Launch<'a>,
    registers: [Contents; 1 << u8::BITS],
    /// The written words of spill slots, by address.
    slots: BTreeMap<u64, Contents>,
    in_flight: Vec<InFlight<'a>>,
    block: BlockId,
    edges: u64,
    results: Results,
    pub(super) tally: Tally,
}

impl<'a> Thread<'a> {
    /// The running invocation of `environment`, at the entry.
    pub(super) fn new(launch: Launch<'a>, environment: &Environment) -> Self {
        let mut registers = [Poison::Unwritten.into(); 1 << u8::BITS];
        for (rank, reg) in launch.preloads.iter().enumerate() {
            let place = if launch.packs_preloads { rank } else { reg.index() };
            registers[place] = environment.operand(&Operand::<()>::Preload(reg)).into();
        }
        Self {
            launch,
            registers,
            slots: BTreeMap::new(),
            in_flight: Vec::new(),
            block: BlockId::ENTRY,
            edges: 0,
            results: Results::new(),
            tally: Tally::default(),
        }
    }

    /// The block that it is in.
    pub fn block(&self) -> BlockId {
        self.block
    }

    /// Follows an edge, and gives the pause that must come next.
    pub fn enter(
        &mut self,
        block: BlockId,
        environment: &Environment,
    ) -> Result<Option<Pause>, Fault> {
        let from = std::mem::replace(&mut self.block, block);
        self.edges += 1;
        if self.edges > self.launch.edge_limit {
            return Err(Fault::Endless(block));
        }
        Ok(environment.pause_after(from, block))
    }

    /// See [`Environment::pause_before`].
    #[inline]
    pub fn pause_before(&self, inst: &Instruction, environment: &mut Environment) -> Option<Pause> {
        environment.pause_before(self.block, inst, |read| self.registers[read.base.index()].word())
    }

    /// Blames `inst`, which is in the present block.
    #[cold]
    pub fn fault(&self, inst: &Instruction, hazard: Hazard) -> Fault {
        Fault::Hazard { block: self.block, instruction: inst.to_string(), hazard }
    }

    /// Counts instructions as executed. What counts as one is up to the target.
    pub fn count(&mut self, instructions: u64) {
        self.tally.instructions += instructions;
    }

    /// The present cycle. Each instruction that was counted took one.
    pub fn now(&self) -> u64 {
        self.tally.instructions + self.tally.stalls
    }

    /// Waits for `cycle`, unless it has come.
    pub fn stall_until(&mut self, cycle: u64) {
        self.tally.stalls += cycle.saturating_sub(self.now());
    }

    /// Carries out `inst`, which has `number` in its block. Its results are there at once, unless
    /// it is then [sent](Self::send).
    #[inline]
    pub fn execute(
        &mut self,
        inst: &Instruction,
        number: u32,
        environment: &mut Environment,
    ) -> Result<Control, Hazard> {
        if !self.in_flight.is_empty() {
            self.require_arrived(inst.registers_read())?;
            self.require_free(inst.registers_written())?;
        }
        if let Some(address) = self.slot_address(inst, environment) {
            self.access_slots(inst, address);
            self.tally.reached.insert((self.block, number));
            return Ok(Control::Next);
        }
        let (mut reads_unknown, mut poison) = (false, None);
        let read = |_, source: Registers, word| {
            let reg = source.base.plus(word);
            let contents = self.registers[reg.index()];
            if contents.word().bits().is_none() {
                reads_unknown = true;
                poison = poison.or(contents.poison().map(|cause| (reg, cause)));
            }
            contents.word()
        };
        let control = execute(inst, read, environment, &mut self.results);
        if reads_unknown {
            if let Some(contents) = self.copied(inst, environment) {
                self.registers[inst.results[0].base.index()] = contents;
                return Ok(control);
            }
            if let Some((reg, cause)) = poison.filter(|_| !self.launch.tolerates_poison) {
                return Err(Hazard::Poison(reg, cause));
            }
        }
        let mut words = self.results.iter();
        for (index, result) in inst.results.iter().enumerate() {
            let cells = &mut self.registers[result.base.index()..][..inst.result_width(index)];
            cells.iter_mut().zip(&mut words).for_each(|(contents, &word)| *contents = word.into());
        }
        if control == Control::Undefined { Err(Hazard::Undefined) } else { Ok(control) }
    }

    /// Leaves an executed instruction in flight, with the registers that it has yet to read and
    /// to write.
    pub fn send(
        &mut self,
        instruction: &'a Instruction,
        token: Token,
        reads: RegSet,
        writes: RegSet,
    ) {
        self.in_flight.push(InFlight { instruction, token, sent: self.now(), reads, writes });
    }

    /// The messages that have not been awaited, oldest first.
    pub fn in_flight(&self) -> impl Iterator<Item = (&'a Instruction, Token)> {
        self.in_flight.iter().map(|message| (message.instruction, message.token))
    }

    /// Waits until the messages with an `awaited` token are done.
    pub fn await_results(&mut self, awaited: impl Fn(Token) -> bool) {
        self.stall_for(&awaited, |latency| latency.results);
        self.in_flight.retain(|message| !awaited(message.token));
    }

    /// Waits until the messages with an `awaited` token have read their sources.
    pub fn await_sources(&mut self, awaited: impl Fn(Token) -> bool) {
        self.stall_for(&awaited, |latency| latency.sources);
        let messages = self.in_flight.iter_mut().filter(|message| awaited(message.token));
        messages.for_each(|message| message.reads = RegSet::EMPTY);
    }

    fn stall_for(&mut self, awaited: impl Fn(Token) -> bool, part: impl Fn(Latency) -> u64) {
        let messages = self.in_flight.iter().filter(|message| awaited(message.token));
        let ends = messages.map(|it| it.sent + part(Latency::of(it.instruction.opcode)));
        self.stall_until(ends.max().unwrap_or(0));
    }

    /// Destroys what `registers` hold.
    pub fn poison(&mut self, registers: RegSet, cause: Poison) {
        registers.iter().for_each(|reg| self.registers[reg.index()] = cause.into());
    }

    /// Checks that no message minds `registers` changing.
    pub fn require_free(&self, registers: RegSet) -> Result<(), Hazard> {
        for InFlight { instruction, reads, writes, .. } in &self.in_flight {
            if let Some(reg) = (registers & *writes).first() {
                return Err(Hazard::WritesPending(reg, instruction.to_string()));
            }
            if let Some(reg) = (registers & *reads).first() {
                return Err(Hazard::WritesStaged(reg, instruction.to_string()));
            }
        }
        Ok(())
    }

    fn require_arrived(&self, registers: RegSet) -> Result<(), Hazard> {
        for InFlight { instruction, writes, .. } in &self.in_flight {
            if let Some(reg) = (registers & *writes).first() {
                return Err(Hazard::ReadsPending(reg, instruction.to_string()));
            }
        }
        Ok(())
    }

    /// The result of `inst` if it only passes bits along: a move, or a third of a swap.
    fn copied(&self, inst: &Instruction, environment: &Environment) -> Option<Contents> {
        let plain = |index: usize| {
            let source = inst.sources[index];
            source.variable().filter(|_| source.swizzle == Swizzle::IDENTITY && !source.neg)
        };
        let contents = |source: Registers| self.registers[source.base.index()];
        match inst.opcode {
            Opcode::MovI32 => inst.sources[0].variable().map(contents),
            Opcode::LshiftXorI32
                if inst.modifiers.iter().next().is_none()
                    && environment.operand(&inst.sources[2].operand) == 0.into() =>
            {
                Some(contents(plain(0).filter(|&to| to == inst.results[0])?) ^ contents(plain(1)?))
            }
            _ => None,
        }
    }

    /// The address of `inst` if it is a spill or fill. Slots are kept apart from the program's own
    /// thread-local data, where an index that the inputs put out of bounds cannot reach them.
    #[inline]
    fn slot_address(&self, inst: &Instruction, environment: &Environment) -> Option<u64> {
        let is_access = matches!(inst.info().message, Some(Message::Load | Message::Store));
        if !is_access || !inst.modifiers.contains(Segment::ThreadLocal) {
            return None;
        }
        let [low, high] = inst.sources.last_chunk()?.map(|half| environment.operand(&half.operand));
        let offset = inst.immediates.get(Field::ByteOffset).unwrap_or(0);
        let address = u64::from(low.bits()?) + u64::from(offset);
        // Bifrost leaves the upper word zero, and Valhall puts that of the segment's base there.
        let base = Operand::<()>::Special { slot: Special::ThreadLocalPointer, high: true };
        let is_local = high == 0.into() || high == environment.operand(&base);
        (is_local && address >= self.launch.spill_base.into()).then_some(address)
    }

    fn access_slots(&mut self, inst: &Instruction, address: u64) {
        let addresses = (address..).step_by(4);
        if inst.results.is_empty() {
            self.tally.spills += 1;
            for (reg, address) in inst.source_registers(0).iter().zip(addresses) {
                self.slots.insert(address, self.registers[reg.index()]);
            }
        } else {
            self.tally.fills += 1;
            for (reg, address) in inst.result_registers(0).iter().zip(addresses) {
                let contents = self.slots.get(&address).copied();
                self.registers[reg.index()] = contents.unwrap_or(Poison::EmptySlot.into());
            }
        }
    }
}

/// An encoding holds only an operand's first register, so the machine takes each width from the
/// instruction and not from the allocation.
impl Instruction {
    /// The registers that source `index` reads.
    #[inline]
    pub fn source_registers(&self, index: usize) -> RegSet {
        let span = |source: Registers| RegSet::span(source.base, self.source_width(index));
        self.sources[index].variable().map_or(RegSet::EMPTY, span)
    }

    /// The registers that result `index` writes.
    #[inline]
    pub fn result_registers(&self, index: usize) -> RegSet {
        RegSet::span(self.results[index].base, self.result_width(index))
    }

    pub fn registers_read(&self) -> RegSet {
        (0..self.sources.len()).fold(RegSet::EMPTY, |all, index| all | self.source_registers(index))
    }

    pub fn registers_written(&self) -> RegSet {
        (0..self.results.len()).fold(RegSet::EMPTY, |all, index| all | self.result_registers(index))
    }
}
