//! A linear program over bounded variables, and a proof of how low its minimum can be.
//!
//! The solver is not trusted. It only proposes a multiplier for each constraint, and by weak
//! duality any multipliers of the right sign give a lower bound. Poor ones give a poor bound.

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT, ZeroConeT};

/// The most interior-point iterations.
const ITERATIONS: u32 = 30;

/// Far more than the relative error that rounding leaves in a sum of millions of terms.
const ROUNDING: f64 = 1e-9;

#[derive(Clone, Copy)]
pub(super) struct Variable(usize);

struct Column {
    cost: f64,
    upper: f64,
}

struct Row {
    terms: Vec<(Variable, f64)>,
    constant: f64,
}

/// Minimises the cost of its variables.
#[derive(Default)]
pub(super) struct Program {
    columns: Vec<Column>,
    /// The terms of each add up to its constant.
    equations: Vec<Row>,
    /// The terms of each add up to no more than its constant.
    inequalities: Vec<Row>,
}

impl Program {
    /// A new variable between 0 and `upper`.
    pub fn variable(&mut self, cost: f64, upper: f64) -> Variable {
        self.columns.push(Column { cost, upper });
        Variable(self.columns.len() - 1)
    }

    /// Adds to the cost of a variable.
    pub fn charge(&mut self, variable: Variable, cost: f64) {
        self.columns[variable.0].cost += cost;
    }

    /// Requires that `terms` add up to `constant`.
    pub fn equal(&mut self, terms: Vec<(Variable, f64)>, constant: f64) {
        self.equations.push(Row { terms, constant });
    }

    /// Requires that `variable` is at most the sum of `others`.
    pub fn at_most_sum(&mut self, variable: Variable, others: &[Variable]) {
        let terms = others.iter().map(|&other| (other, -1.0)).chain([(variable, 1.0)]).collect();
        self.inequalities.push(Row { terms, constant: 0.0 });
    }

    /// A cost that no solution is below, given that no variable's cost is negative.
    pub fn lower_bound(&self) -> f64 {
        // `max` also discards the NaN of a solver that broke down.
        self.multipliers().map_or(0.0, |multipliers| self.lagrangian(&multipliers).max(0.0))
    }

    fn rows(&self) -> impl Iterator<Item = &Row> {
        self.equations.iter().chain(&self.inequalities)
    }

    /// The minimum over the variables' ranges alone, with each row moved into the cost.
    fn lagrangian(&self, multipliers: &[f64]) -> f64 {
        let mut reduced: Vec<_> = self.columns.iter().map(|column| column.cost).collect();
        let (mut value, mut magnitude) = (0.0, 0.0);
        for (index, (row, &multiplier)) in self.rows().zip(multipliers).enumerate() {
            let is_equation = index < self.equations.len();
            let multiplier = if is_equation { multiplier } else { multiplier.max(0.0) };
            value -= multiplier * row.constant;
            magnitude += (multiplier * row.constant).abs();
            for &(Variable(column), coefficient) in &row.terms {
                reduced[column] += multiplier * coefficient;
                magnitude += (multiplier * coefficient).abs() * self.columns[column].upper;
            }
        }
        let ends = reduced.iter().zip(&self.columns).map(|(cost, it)| cost.min(0.0) * it.upper);
        value + ends.sum::<f64>() - ROUNDING * magnitude
    }

    /// The solver's multipliers: those of the rows, then those of the ranges.
    fn multipliers(&self) -> Option<Vec<f64>> {
        if self.columns.is_empty() {
            return None;
        }
        let ranges = self.columns.iter().enumerate().flat_map(|(index, column)| {
            [(-1.0, 0.0), (1.0, column.upper)]
                .map(|(sign, constant)| Row { terms: vec![(Variable(index), sign)], constant })
        });
        let ranges: Vec<_> = ranges.collect();
        let (mut rows, mut columns, mut values, mut constants) = (vec![], vec![], vec![], vec![]);
        for (index, row) in self.rows().chain(&ranges).enumerate() {
            for &(Variable(column), coefficient) in &row.terms {
                rows.push(index);
                columns.push(column);
                values.push(coefficient);
            }
            constants.push(row.constant);
        }
        let (height, width) = (constants.len(), self.columns.len());
        let matrix = CscMatrix::new_from_triplets(height, width, rows, columns, values);
        let costs: Vec<_> = self.columns.iter().map(|column| column.cost).collect();
        let equations = self.equations.len();
        let cones = [ZeroConeT(equations), NonnegativeConeT(height - equations)];
        let settings = DefaultSettings {
            max_iter: ITERATIONS,
            verbose: false,
            iterative_refinement_enable: false,
            ..DefaultSettings::default()
        };
        let quadratic = CscMatrix::zeros((width, width));
        let mut solver =
            DefaultSolver::new(&quadratic, &costs, &matrix, &constants, &cones, settings).ok()?;
        solver.solve();
        Some(solver.solution.z)
    }
}
