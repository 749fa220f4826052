//! A SAT solver that pays for its clauses and propagations out of an [`Effort`].

use batsat::{Callbacks, ClauseKind, SolverInterface, lbool};
use rustsat::encodings::am1::{Encode, Ladder};
use rustsat::encodings::card::{BoundUpper, Totalizer};
use rustsat::instances::{BasicVarManager, Cnf, ManageVars};
use rustsat::solvers::{Solve, SolveIncremental, SolverResult};
use rustsat::types::{Lit, TernaryVal};

use super::{Effort, Exhausted};

/// How many conflicts the solver may meet before its work is charged.
const CONFLICTS_PER_SLICE: u32 = 200;

const INFALLIBLE: &str = "batsat reports no error to calls in the right order";

#[derive(Debug, Default)]
struct ConflictLimit {
    conflicts: u32,
}

impl Callbacks for ConflictLimit {
    fn on_new_clause(&mut self, _: &[batsat::Lit], kind: ClauseKind) {
        self.conflicts += u32::from(matches!(kind, ClauseKind::Learnt));
    }

    fn stop(&self) -> bool {
        self.conflicts >= CONFLICTS_PER_SLICE
    }
}

pub(super) struct Sat<'a> {
    solver: rustsat_batsat::Solver<ConflictLimit>,
    variables: BasicVarManager,
    effort: &'a mut Effort,
}

impl<'a> Sat<'a> {
    pub fn new(effort: &'a mut Effort) -> Self {
        Self { solver: Default::default(), variables: BasicVarManager::default(), effort }
    }

    /// A new variable, which the solver first tries to make true if it `is_likely`.
    pub fn literal(&mut self, is_likely: bool) -> Lit {
        if let Some(last) = self.variables.max_var() {
            self.solver.reserve(last).expect(INFALLIBLE);
        }
        self.solver.batsat_mut().new_var(if is_likely { lbool::TRUE } else { lbool::UNDEF }, true);
        self.variables.new_lit()
    }

    pub fn require_any(&mut self, literals: &[Lit]) -> Result<(), Exhausted> {
        self.effort.spend(1)?;
        self.solver.add_clause_ref(literals).expect(INFALLIBLE);
        Ok(())
    }

    pub fn require_one(&mut self, literals: Vec<Lit>) -> Result<(), Exhausted> {
        self.require_any(&literals)?;
        let mut clauses = Cnf::new();
        Ladder::from(literals).encode(&mut clauses, &mut self.variables).expect(INFALLIBLE);
        self.require_all(&clauses)
    }

    /// A literal that lets at most `limit` inputs of `counter` be true, unless it has no more.
    pub fn at_most(
        &mut self,
        counter: &mut Totalizer,
        limit: usize,
    ) -> Result<Option<Lit>, Exhausted> {
        let mut clauses = Cnf::new();
        counter.encode_ub(limit..=limit, &mut clauses, &mut self.variables).expect(INFALLIBLE);
        self.require_all(&clauses)?;
        Ok(counter.enforce_ub(limit).expect("that limit was just encoded").pop())
    }

    fn require_all(&mut self, clauses: &Cnf) -> Result<(), Exhausted> {
        clauses.iter().try_for_each(|clause| self.require_any(clause.as_ref()))
    }

    /// Some of `assumptions` that cannot all hold, or `None` if there is a solution with them all.
    pub fn core(&mut self, assumptions: &[Lit]) -> Result<Option<Vec<Lit>>, Exhausted> {
        loop {
            let before = self.solver.batsat_ref().num_propagations();
            *self.solver.batsat_mut().cb_mut() = ConflictLimit::default();
            let result = self.solver.solve_assumps(assumptions).expect(INFALLIBLE);
            let propagations = self.solver.batsat_ref().num_propagations() - before;
            self.effort.spend(1 + assumptions.len() + propagations as usize)?;
            match result {
                SolverResult::Sat => return Ok(None),
                SolverResult::Unsat => {
                    let clause = self.solver.core().expect(INFALLIBLE);
                    return Ok(Some(clause.into_iter().map(|literal| !literal).collect()));
                }
                SolverResult::Interrupted => {}
            }
        }
    }

    /// Whether `literal` is true in the solution just found.
    pub fn holds(&self, literal: Lit) -> bool {
        self.solver.lit_val(literal).expect(INFALLIBLE) == TernaryVal::True
    }
}
