//! What one thread does with an input.

use super::input::UNKNOWN_STAGE;
use super::{Code, Input, Plan, Shader, isolate};
use crate::allocators::{Allocator, Factory};
use crate::pipeline::{self, Compiled, Failure, Metrics, Pipeline, Verification};
use crate::results::{Miss, Row};
use crate::target::Posed;

/// Why a saved problem takes no budget.
pub(crate) const FIXED_BUDGET: &str = "a saved problem lists its own registers: drop --registers";

/// The rows of one input.
pub(super) struct Batch {
    /// For each of its shaders, a row for each allocator, with what was verified of it.
    pub rows: Vec<(Row, Option<Verification>)>,
    pub is_unreadable: bool,
}

/// What is kept of one compilation.
type Measured = (Metrics, Option<Verification>);

/// One thread's allocators and buffers.
pub(crate) struct Worker<'a> {
    pub pipeline: &'a Pipeline,
    pub allocators: Vec<Instance<'a>>,
    pub posed: Posed,
}

impl<'a> Worker<'a> {
    pub fn new(pipeline: &'a Pipeline, allocators: &'a [Factory]) -> Self {
        let allocators = allocators.iter().map(|factory| Instance { factory, allocator: None });
        Self { pipeline, allocators: allocators.collect(), posed: Posed::default() }
    }

    pub(super) fn input(&mut self, plan: &Plan, input: &Input) -> Batch {
        let contents = match isolate(|| input.read(plan.target)) {
            Ok(contents) => contents,
            Err(cause) => {
                let (shader, stage) = (input.name.clone(), UNKNOWN_STAGE.to_owned());
                let row =
                    Row { shader, stage, input_hash: None, outcome: Err(Miss::Failed(cause)) };
                return Batch {
                    rows: vec![(row, None); self.allocators.len()],
                    is_unreadable: true,
                };
            }
        };
        let mut rows = Vec::new();
        for Shader { name, stage, code, .. } in contents.shaders {
            let input_hash = Some(contents.hash);
            let row = |outcome: Result<Measured, Miss>| {
                let verification = outcome.as_ref().ok().and_then(|(_, found)| found.clone());
                let outcome = outcome.map(|(metrics, _)| metrics);
                (
                    Row { shader: name.clone(), stage: stage.into(), input_hash, outcome },
                    verification,
                )
            };
            match code.and_then(|code| self.shader(plan, code).map_err(Miss::Failed)) {
                Ok(outcomes) => {
                    rows.extend(outcomes.into_iter().map(|one| row(one.map_err(Miss::Failed))))
                }
                Err(cause) => rows.extend(self.allocators.iter().map(|_| row(Err(cause.clone())))),
            }
        }
        Batch { rows, is_unreadable: false }
    }

    /// Each allocator's outcome, or why none of them could be run.
    fn shader(&mut self, plan: &Plan, code: Code) -> Result<Vec<Result<Measured, String>>, String> {
        let (pipeline, instances) = (self.pipeline, self.allocators.iter_mut());
        Ok(match code {
            Code::Program(program) => {
                let posed = &mut self.posed;
                let front = isolate(move || pipeline.front(program, posed, &mut |_, _| {}))?;
                let back = |allocator: &mut dyn Allocator| {
                    let Compiled { metrics, verification, .. } =
                        front.back(allocator, &mut |_, _| {})?;
                    Ok((metrics, verification))
                };
                instances.map(|instance| instance.run(back)).collect()
            }
            Code::Problem(_) if plan.provenance.registers.is_some() => {
                return Err(FIXED_BUDGET.to_owned());
            }
            Code::Problem(problem) => {
                let replay = |allocator: &mut dyn Allocator| {
                    Ok((pipeline::replay(&problem, allocator)?.1, None))
                };
                instances.map(|instance| instance.run(replay)).collect()
            }
        })
    }
}

/// An allocator that is made when first needed, and anew after a panic.
pub(crate) struct Instance<'a> {
    factory: &'a Factory,
    allocator: Option<Box<dyn Allocator>>,
}

impl Instance<'_> {
    pub fn spec(&self) -> &str {
        self.factory.spec()
    }

    pub fn run<T>(
        &mut self,
        work: impl FnOnce(&mut dyn Allocator) -> Result<T, Failure>,
    ) -> Result<T, String> {
        isolate(|| {
            let mut allocator =
                self.allocator.take().map_or_else(|| self.factory.instantiate(), Ok)?;
            let outcome = work(&mut *allocator);
            self.allocator = Some(allocator);
            anyhow::Ok(outcome?)
        })
    }
}
