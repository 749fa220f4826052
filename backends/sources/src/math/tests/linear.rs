//! Vectors and matrices of every size, of both sizes of float.

use super::*;

/// Numbers, column after column.
#[derive(Clone, Debug)]
struct Grid {
    rows: usize,
    numbers: Vec<f64>,
}

impl Grid {
    fn new(rows: usize, columns: usize, mut at: impl FnMut(usize, usize) -> f64) -> Self {
        Self { rows, numbers: (0..rows * columns).map(|n| at(n % rows, n / rows)).collect() }
    }

    /// Eighths from -1 to 1, which both sizes hold exactly.
    fn seeded(rows: usize, columns: usize, rng: &mut impl Rng) -> Self {
        Self::new(rows, columns, |_, _| f64::from(rng.random_range(-8..=8)) / 8.0)
    }

    fn scalar(number: f64) -> Self {
        Self::new(1, 1, |_, _| number)
    }

    fn columns(&self) -> usize {
        self.numbers.len() / self.rows
    }

    fn at(&self, row: usize, column: usize) -> f64 {
        self.numbers[column * self.rows + row]
    }

    fn transposed(&self) -> Self {
        Self::new(self.columns(), self.rows, |row, column| self.at(column, row))
    }

    fn times(&self, other: &Self) -> Self {
        let entry = |i, j| (0..other.rows).map(|k| self.at(i, k) * other.at(k, j)).sum();
        Self::new(self.rows, other.columns(), entry)
    }

    fn scaled(&self, factor: f64) -> Self {
        self.plus(factor - 1.0, self)
    }

    fn plus(&self, factor: f64, other: &Self) -> Self {
        Self::new(self.rows, self.columns(), |i, j| self.at(i, j) + factor * other.at(i, j))
    }

    fn dot(&self, other: &Self) -> f64 {
        self.transposed().times(other).at(0, 0)
    }

    /// The determinant and the inverse by Gauss and Jordan, for a dominant diagonal.
    fn eliminate(&self) -> (f64, Self) {
        let size = self.rows;
        let beside_identity = |i, j| if j < size { self.at(i, j) } else { (j == size + i).into() };
        let (mut both, mut determinant) = (Self::new(size, 2 * size, beside_identity), 1.0);
        for k in 0..size {
            determinant *= both.at(k, k);
            both = Self::new(size, 2 * size, |i, j| {
                let pivot_row = both.at(k, j) / both.at(k, k);
                if i == k { pivot_row } else { both.at(i, j) - both.at(i, k) * pivot_row }
            });
        }
        (determinant, Self::new(size, size, |i, j| both.at(i, size + j)))
    }

    fn shape(&self, bits: Bits) -> Shape {
        Shape { columns: self.columns(), ..vector(bits, self.rows) }
    }
}

/// The tolerance is absolute for results below 1, and relative above.
#[track_caller]
fn check(function: impl Function, operands: &[&Grid], expected: &Grid) {
    for (bits, tolerance) in [(B32, 1e-6), (B16, 8e-3)] {
        let argument = |grid: &&Grid| {
            (grid.shape(bits), grid.numbers.iter().map(|&number| encode(number, bits)).collect())
        };
        let arguments: Vec<_> = operands.iter().map(argument).collect();
        for words in run(function, expected.shape(bits), &arguments) {
            let got: Vec<_> = words.iter().map(|&word| decode(word, bits)).collect();
            let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
            assert_eq!(got.len(), expected.numbers.len());
            let fine = got.iter().zip(&expected.numbers).all(is_close);
            assert!(fine, "{function:?}{operands:?} in {bits:?} is {got:?}, not {expected:?}");
        }
    }
}

#[test]
fn geometry() {
    let mut rng = rng();
    for size in (1..=4).cycle().take(200) {
        let [a, b, c] = [(); 3].map(|()| Grid::seeded(size, 1, &mut rng));
        let (length, gap, cosine) = (a.dot(&a).sqrt(), a.plus(-1.0, &b), a.dot(&b));
        check(Op::Dot, &[&a, &b], &Grid::scalar(cosine));
        check(Op::FSub, &[&a, &b], &gap);
        check(Op::VectorTimesScalar, &[&a, &Grid::scalar(-1.5)], &a.scaled(-1.5));
        check(GLOp::Length, &[&a], &Grid::scalar(length));
        check(GLOp::Distance, &[&a, &b], &Grid::scalar(gap.dot(&gap).sqrt()));
        check(GLOp::Reflect, &[&a, &b], &a.plus(-2.0 * cosine, &b));
        check(GLOp::FaceForward, &[&c, &a, &b], &c.scaled(if cosine < 0.0 { 1.0 } else { -1.0 }));
        if length > 0.0 {
            check(GLOp::Normalize, &[&a], &a.scaled(length.recip()));
        }
        for eta in [0.75, 1.5] {
            let k = 1.0 - eta * eta * (1.0 - cosine * cosine);
            let refracted = a.scaled(eta).plus(-(eta * cosine + k.sqrt()), &b);
            let expected = if k < 0.0 { a.scaled(0.0) } else { refracted };
            check(GLOp::Refract, &[&a, &b, &Grid::scalar(eta)], &expected);
        }
        if let (&[x, y, z], &[u, v, w]) = (&a.numbers[..], &b.numbers[..]) {
            let numbers = vec![y * w - z * v, z * u - x * w, x * v - y * u];
            check(GLOp::Cross, &[&a, &b], &Grid { rows: 3, numbers });
        }
    }
}

#[test]
fn matrix_products() {
    let mut rng = rng();
    for [rows, inner, columns] in combinations([&[2, 3, 4][..]; 3]) {
        let [a, b, u, v] = [(rows, inner), (inner, columns), (rows, 1), (inner, 1)]
            .map(|(rows, columns)| Grid::seeded(rows, columns, &mut rng));
        check(Op::Transpose, &[&a], &a.transposed());
        check(Op::MatrixTimesScalar, &[&a, &Grid::scalar(2.5)], &a.scaled(2.5));
        check(Op::MatrixTimesMatrix, &[&a, &b], &a.times(&b));
        check(Op::MatrixTimesVector, &[&a, &v], &a.times(&v));
        check(Op::VectorTimesMatrix, &[&u, &a], &a.transposed().times(&u));
        check(Op::OuterProduct, &[&u, &v], &Grid::new(rows, inner, |i, j| u.at(i, 0) * v.at(j, 0)));
    }
}

#[test]
fn determinants_and_inverses() {
    let mut rng = rng();
    for size in (2..=4).cycle().take(60) {
        let identity = Grid::new(size, size, |i, j| (i == j).into());
        let matrix = Grid::seeded(size, size, &mut rng).plus(-4.5, &identity);
        let (determinant, inverse) = matrix.eliminate();
        check(GLOp::Determinant, &[&matrix], &Grid::scalar(determinant));
        check(GLOp::MatrixInverse, &[&matrix], &inverse);
    }
}
