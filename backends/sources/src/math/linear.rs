//! Vectors and matrices.

use rabench_mali_ir::ir::Comparison;
use smallvec::SmallVec;

use super::Operand;
use super::float::Floats;
use crate::builder::{Scalar, Scalars};

/// A list of columns, which are of one length.
#[derive(Clone)]
pub(super) struct Matrix(SmallVec<[Scalars; 4]>);

impl Matrix {
    pub fn new(operand: &Operand) -> Self {
        Self(operand.scalars.chunks(operand.shape.rows).map(Scalars::from_slice).collect())
    }

    pub fn transposed(&self) -> Self {
        let row = |row| self.0.iter().map(|column| column[row]).collect();
        Self((0..self.rows()).map(row).collect())
    }

    pub fn into_scalars(self) -> Scalars {
        self.0.into_iter().flatten().collect()
    }

    /// Itself, if it has as many rows as columns, and at least two.
    pub fn square(self) -> Option<Self> {
        (self.rows() == self.0.len() && self.rows() > 1).then_some(self)
    }

    fn rows(&self) -> usize {
        self.0[0].len()
    }

    fn without(&self, row: usize, column: usize) -> Self {
        let mut rest = self.0.clone();
        rest.remove(column);
        for column in &mut rest {
            column.remove(row);
        }
        Self(rest)
    }
}

impl Floats<'_> {
    /// A term with a factor of one, such as a position's last, starts the sum at no cost.
    pub fn dot(&mut self, a: &[Scalar], b: &[Scalar]) -> Scalar {
        let mut terms: SmallVec<[_; 4]> = a.iter().copied().zip(b.iter().copied()).collect();
        let is_one = |factor| self.known(factor) == Some(1.0);
        let free = terms.iter().position(|&(a, b)| is_one(a) || is_one(b));
        let (a, b) = terms.remove(free.unwrap_or(0));
        let first = match free {
            Some(_) if is_one(a) => b,
            Some(_) => a,
            None => self.mul(a, b),
        };
        terms.into_iter().fold(first, |sum, (a, b)| self.fma(a, b, sum))
    }

    pub(super) fn length(&mut self, vector: &[Scalar]) -> Scalar {
        if let [only] = vector {
            return self.plain(only.absolute());
        }
        let square = self.dot(vector, vector);
        self.sqrt(square)
    }

    pub(super) fn distance(&mut self, a: &[Scalar], b: &[Scalar]) -> Scalar {
        let difference: Scalars = a.iter().zip(b).map(|(&a, &b)| self.sub(a, b)).collect();
        self.length(&difference)
    }

    pub(super) fn normalize(&mut self, vector: &[Scalar]) -> Scalars {
        let square = self.dot(vector, vector);
        let factor = self.inverse_sqrt(square);
        vector.iter().map(|&component| self.mul(component, factor)).collect()
    }

    pub(super) fn cross(&mut self, a: &[Scalar], b: &[Scalar]) -> Scalars {
        let component = |index: usize| {
            let [next, last] = [1, 2].map(|step| (index + step) % a.len());
            self.dot(&[a[last].negated(), a[next]], &[b[next], b[last]])
        };
        (0..a.len()).map(component).collect()
    }

    pub(super) fn face_forward(
        &mut self,
        [normal, incident, reference]: [&[Scalar]; 3],
    ) -> Scalars {
        let cosine = self.dot(reference, incident);
        let faces = self.compare(cosine, Comparison::Lt, Scalar::ZERO);
        let component = |&component: &Scalar| {
            let flipped = self.plain(component.negated());
            self.builder.select(faces, component, flipped)
        };
        normal.iter().map(component).collect()
    }

    pub(super) fn reflect(&mut self, [incident, normal]: [&[Scalar]; 2]) -> Scalars {
        let cosine = self.dot(normal, incident);
        let factor = self.scale(cosine, -2.0);
        incident.iter().zip(normal).map(|(&i, &n)| self.fma(factor, n, i)).collect()
    }

    pub(super) fn refract(
        &mut self,
        incident: &[Scalar],
        normal: &[Scalar],
        eta: Scalar,
    ) -> Scalars {
        let one = self.constant(1.0);
        let cosine = self.dot(normal, incident);
        let sine_square = self.fma(cosine.negated(), cosine, one);
        let eta_square = self.mul(eta, eta);
        let new_cosine_square = self.fma(eta_square.negated(), sine_square, one);
        let is_reflected = self.compare(new_cosine_square, Comparison::Lt, Scalar::ZERO);
        let new_cosine = self.sqrt(new_cosine_square);
        let factor = self.fma(eta, cosine, new_cosine);
        let component = |(&i, &n): (&Scalar, &Scalar)| {
            let refracted = self.dot(&[eta, factor.negated()], &[i, n]);
            self.builder.select(is_reflected, Scalar::ZERO, refracted)
        };
        incident.iter().zip(normal).map(component).collect()
    }

    /// `None` if the sizes do not match.
    pub(super) fn product(&mut self, left: &Matrix, right: &Matrix) -> Option<Scalars> {
        let rows = left.transposed().0;
        let pairs = right.0.iter().flat_map(|column| rows.iter().map(move |row| (row, column)));
        let entries = pairs.map(|(row, column)| self.dot(row, column));
        (left.0.len() == right.rows()).then(|| entries.collect())
    }

    /// The cofactors of a column of a square matrix. Every other one is negated in place.
    fn cofactors(&mut self, matrix: &Matrix, column: usize) -> Scalars {
        let cofactor = |row| {
            let minor = self.determinant(&matrix.without(row, column));
            if (row + column).is_multiple_of(2) { minor } else { minor.negated() }
        };
        (0..matrix.rows()).map(cofactor).collect()
    }

    /// Laplace's expansion. The minors that it repeats are common subexpressions.
    pub(super) fn determinant(&mut self, matrix: &Matrix) -> Scalar {
        if matrix.rows() == 1 {
            return matrix.0[0][0];
        }
        let cofactors = self.cofactors(matrix, 0);
        self.dot(&matrix.0[0], &cofactors)
    }

    pub(super) fn inverse(&mut self, matrix: &Matrix) -> Scalars {
        let cofactors = Matrix((0..matrix.rows()).map(|at| self.cofactors(matrix, at)).collect());
        let determinant = self.dot(&matrix.0[0], &cofactors.0[0]);
        let factor = self.reciprocal(determinant);
        let adjugate = cofactors.transposed().into_scalars();
        adjugate.into_iter().map(|entry| self.mul(entry, factor)).collect()
    }
}
