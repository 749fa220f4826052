//! All the register files as one row of 16-bit cells, so that a whole register overlaps its halves.

use std::fmt;

use rabench_backend::dataflow::State;

/// How many general registers there are.
pub const REGISTERS: usize = 192;
const SHARED_REGISTERS: u16 = 32;
const PREDICATES: u16 = 4;

const FIRST_SHARED: u16 = 2 * REGISTERS as u16;
const FIRST_ADDRESS: u16 = FIRST_SHARED + 2 * SHARED_REGISTERS;
const FIRST_PREDICATE: u16 = FIRST_ADDRESS + 2;
/// The length of a table by cell.
pub const CELLS: usize = (FIRST_PREDICATE + 2 * PREDICATES) as usize;

/// Half a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell(u16);

impl Cell {
    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn is_general(self) -> bool {
        self.0 < FIRST_SHARED
    }

    pub fn is_address(self) -> bool {
        (FIRST_ADDRESS..FIRST_PREDICATE).contains(&self.0)
    }

    /// Whether it belongs to an address register or a predicate, which the ALU does not forward.
    pub fn is_control(self) -> bool {
        self.0 >= FIRST_ADDRESS
    }
}

/// Names the whole register.
impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let component = |register: u16| ['x', 'y', 'z', 'w'][usize::from(register % 4)];
        match self.0 {
            cell @ ..FIRST_ADDRESS => write!(f, "r{}.{}", cell / 8, component(cell / 2)),
            cell @ ..FIRST_PREDICATE => write!(f, "a{}.x", cell - FIRST_ADDRESS),
            cell => write!(f, "p0.{}", component((cell - FIRST_PREDICATE) / 2)),
        }
    }
}

/// The registers of one operand: consecutive elements of one size, perhaps with gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    first: u16,
    pub is_half: bool,
    /// The elements that it touches.
    pub mask: u64,
    /// How many slots after the instruction issues it is read or written.
    pub lag: u8,
}

impl Span {
    /// `number` counts registers of the operand's size.
    pub fn general(number: u16, is_half: bool, mask: u64) -> Self {
        Self { first: if is_half { number } else { 2 * number }, is_half, mask, lag: 0 }
    }

    /// `number` counts from the first shared register.
    pub fn shared(number: u16, is_half: bool, mask: u64) -> Self {
        let span = Self::general(number, is_half, mask);
        Self { first: FIRST_SHARED + span.first, ..span }
    }

    /// a0 or a1.
    pub fn address(number: u16) -> Self {
        Self { first: FIRST_ADDRESS + number, is_half: true, mask: 1, lag: 0 }
    }

    pub fn predicate(number: u16, mask: u64) -> Self {
        Self { first: FIRST_PREDICATE + 2 * number, is_half: false, mask, lag: 0 }
    }

    pub fn lagging(self, lag: u8) -> Self {
        Self { lag, ..self }
    }

    pub fn first(self) -> Cell {
        Cell(self.first)
    }

    /// How many elements it has, with its gaps.
    pub fn width(self) -> u16 {
        (u64::BITS - self.mask.leading_zeros()) as u16
    }

    fn cells_per_element(self) -> u16 {
        if self.is_half { 1 } else { 2 }
    }

    /// The index after that of its last cell.
    pub fn end(self) -> usize {
        usize::from(self.first + self.width() * self.cells_per_element())
    }

    /// Whether it ends in the file where it starts, and in the part that its size reaches.
    pub fn is_in_file(self) -> bool {
        let end = match self.first {
            ..FIRST_SHARED => FIRST_SHARED / if self.is_half { 2 } else { 1 },
            FIRST_SHARED..FIRST_ADDRESS => FIRST_ADDRESS,
            FIRST_ADDRESS..FIRST_PREDICATE => FIRST_PREDICATE,
            _ => CELLS as u16,
        };
        self.end() <= end.into()
    }

    /// The cells that it touches, each after the number of its element.
    pub fn elements(self) -> impl Iterator<Item = (u8, Cell)> {
        let shift = u16::from(!self.is_half);
        let all = (0..self.width() << shift).map(move |at| ((at >> shift) as u8, self.first + at));
        all.filter(move |(element, _)| self.mask >> element & 1 != 0).map(|it| (it.0, Cell(it.1)))
    }

    pub fn cells(self) -> impl Iterator<Item = Cell> {
        self.elements().map(|(_, cell)| cell)
    }

    /// The element in whose place `cell` lies, even if that is a gap.
    pub fn element_at(self, cell: Cell) -> Option<u8> {
        let element = cell.0.checked_sub(self.first)? / self.cells_per_element();
        (element < self.width()).then_some(element as u8)
    }
}

/// A set of cells.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Cells([u64; CELLS.div_ceil(64)]);

impl Cells {
    pub fn add(&mut self, spans: &[Span]) {
        for cell in spans.iter().flat_map(|span| span.cells()) {
            self.0[cell.index() / 64] |= 1 << (cell.index() % 64);
        }
    }

    pub fn meets(&self, spans: &[Span]) -> bool {
        let has = |cell: Cell| self.0[cell.index() / 64] >> (cell.index() % 64) & 1 != 0;
        *self != Self::default() && spans.iter().any(|span| span.cells().any(has))
    }

    /// Those of shared registers.
    pub fn shared(&self) -> Self {
        const WORD: usize = FIRST_SHARED as usize / 64;
        const { assert!(FIRST_SHARED.is_multiple_of(64) && FIRST_ADDRESS == FIRST_SHARED + 64) };
        Self(std::array::from_fn(|word| if word == WORD { self.0[word] } else { 0 }))
    }
}

impl State for Cells {
    fn join(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own |= other);
    }
}
