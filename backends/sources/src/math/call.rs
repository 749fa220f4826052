//! One operation's operands: checks their sizes, and applies scalar sequences to each component.

use std::array;

use super::float::Floats;
use super::linear::Matrix;
use super::{Bits, Operand, Shape};
use crate::builder::{Builder, Scalar, Scalars};

/// The most rows or columns that a shader's type can have.
const MAX_SIDE: usize = 4;

/// Emits an operation. `None`, here and in all of [`Call`], means that the operands do not fit it.
pub(super) type Selector = fn(&mut Call) -> Option<Scalars>;

pub(super) struct Call<'a> {
    pub builder: &'a mut Builder,
    pub result: Shape,
    pub operands: &'a [Operand],
}

impl Shape {
    /// How many scalars it has.
    pub fn len(self) -> usize {
        self.rows * self.columns * if self.bits == Bits::B64 { 2 } else { 1 }
    }

    fn is_legal(self) -> bool {
        [self.rows, self.columns].iter().all(|side| (1..=MAX_SIDE).contains(side))
    }
}

impl<'a> Call<'a> {
    /// Runs `selector`, which can count on at least one operand, each as long as its shape says.
    pub fn select(mut self, selector: Selector) -> Option<Scalars> {
        let is_whole = |it: &Operand| it.shape.is_legal() && it.scalars.len() == it.shape.len();
        let legal = self.result.is_legal() && self.operands.iter().all(is_whole);
        if legal && !self.operands.is_empty() { selector(&mut self) } else { None }
    }

    pub fn is_wide(&self) -> bool {
        self.operands.iter().map(|it| it.shape).chain([self.result]).any(|it| it.bits == Bits::B64)
    }

    /// The size of the first operand's scalars.
    pub fn bits(&self) -> Bits {
        self.operands[0].shape.bits
    }

    pub fn exactly<const N: usize>(&self) -> Option<&'a [Operand; N]> {
        self.operands.try_into().ok()
    }

    /// `scalars`, if the result has so many.
    pub fn finish(&self, scalars: impl IntoIterator<Item = Scalar>) -> Option<Scalars> {
        Some(Scalars::from_iter(scalars)).filter(|scalars| scalars.len() == self.result.len())
    }

    /// The operands of each of `count` components. A scalar operand serves them all.
    fn components<const N: usize>(&self, count: usize) -> Option<Vec<[Scalar; N]>> {
        let operands = self.exactly::<N>()?.each_ref().map(|operand| &operand.scalars);
        let fit = operands.iter().all(|scalars| [1, count].contains(&scalars.len()));
        let component = |index| operands.map(|scalars| scalars[index % scalars.len()]);
        fit.then(|| (0..count).map(component).collect())
    }

    /// Component by component, on the operands as they are.
    pub fn each<const N: usize>(
        &mut self,
        mut emit: impl FnMut(&mut Builder, [Scalar; N]) -> Scalar,
    ) -> Option<Scalars> {
        let components = self.components(self.result.len())?;
        Some(components.into_iter().map(|operands| emit(self.builder, operands)).collect())
    }

    /// Component by component, for a struct of two members.
    pub fn each_pair<const N: usize>(
        &mut self,
        mut emit: impl FnMut(&mut Builder, [Scalar; N]) -> (Scalar, Scalar),
    ) -> Option<Scalars> {
        let components = self.components(self.result.len())?;
        let (first, second): (Scalars, Scalars) =
            components.into_iter().map(|operands| emit(self.builder, operands)).unzip();
        Some(first.into_iter().chain(second).collect())
    }

    /// Component by component, on floats of the first operand's size.
    pub fn float<const N: usize>(
        &mut self,
        mut emit: impl FnMut(&mut Floats, [Scalar; N]) -> Scalar,
    ) -> Option<Scalars> {
        let bits = self.bits();
        self.each(|builder, operands| emit(&mut builder.floats(bits), operands))
    }

    /// Component by component, for a sequence that only 32-bit floats have.
    pub fn single<const N: usize>(
        &mut self,
        mut emit: impl FnMut(&mut Floats, [Scalar; N]) -> Scalar,
    ) -> Option<Scalars> {
        let result = self.result.bits;
        self.widened(Builder::widen_float, |builder, operands| {
            let single = emit(&mut builder.floats(Bits::B32), operands);
            builder.narrow_float(single, result)
        })
    }

    /// Component by component, on integers whose sign fills the word.
    pub fn signed<const N: usize>(
        &mut self,
        emit: impl FnMut(&mut Builder, [Scalar; N]) -> Scalar,
    ) -> Option<Scalars> {
        self.widened(Builder::sign_extend, emit)
    }

    /// Component by component, on integers with zeros above them.
    pub fn unsigned<const N: usize>(
        &mut self,
        emit: impl FnMut(&mut Builder, [Scalar; N]) -> Scalar,
    ) -> Option<Scalars> {
        self.widened(Builder::zero_extend, emit)
    }

    fn widened<const N: usize>(
        &mut self,
        widen: fn(&mut Builder, Scalar, Bits) -> Scalar,
        mut emit: impl FnMut(&mut Builder, [Scalar; N]) -> Scalar,
    ) -> Option<Scalars> {
        let sizes = self.exactly::<N>()?.each_ref().map(|operand| operand.shape.bits);
        self.each(|builder, operands: [Scalar; N]| {
            let wide = array::from_fn(|index| widen(builder, operands[index], sizes[index]));
            emit(builder, wide)
        })
    }

    /// On whole vectors of one length.
    pub fn vectors<const N: usize, R: IntoIterator<Item = Scalar>>(
        &mut self,
        emit: impl FnOnce(&mut Floats, [&[Scalar]; N]) -> R,
    ) -> Option<Scalars> {
        let components = self.components::<N>(self.operands[0].scalars.len())?;
        let vectors: [Scalars; N] =
            array::from_fn(|operand| components.iter().map(|it| it[operand]).collect());
        let scalars = emit(&mut self.floats(), vectors.each_ref().map(|vector| &vector[..]));
        self.finish(scalars)
    }

    /// On whole matrices, a vector being a column.
    pub fn matrices<const N: usize>(
        &mut self,
        emit: impl FnOnce(&mut Floats, [Matrix; N]) -> Option<Scalars>,
    ) -> Option<Scalars> {
        let matrices = self.exactly::<N>()?.each_ref().map(Matrix::new);
        let scalars = emit(&mut self.floats(), matrices)?;
        self.finish(scalars)
    }

    /// Combines the components of the only operand.
    pub fn reduce(&mut self, emit: fn(&mut Builder, Scalar, Scalar) -> Scalar) -> Option<Scalars> {
        let [vector] = self.exactly()?;
        let all = vector.scalars.iter().copied().reduce(|a, b| emit(self.builder, a, b));
        self.finish(all)
    }

    fn floats(&mut self) -> Floats<'_> {
        let bits = self.bits();
        self.builder.floats(bits)
    }
}
