//! The pages that `bench`'s report links to.

use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::{Effort, Home, Study, write_page};
use crate::results::{Miss, write_whole};
use crate::runner::{Input, Outcome, Plan, Shader, Worker};

/// The pages for one shader, each of which shows an allocator.
pub(crate) struct Request {
    /// Its row in the results.
    pub row: usize,
    /// The position in the plan of the allocator that each page sets beside its own, if any.
    pub baseline: Option<usize>,
    /// The position of each allocator in the plan, and where its page goes.
    pub pages: Vec<(usize, PathBuf)>,
}

/// Compiles the requested shaders again, since a run keeps only their rows. `outcome` is what
/// `plan` made of `inputs`.
pub(crate) fn write_pages(
    plan: &Plan,
    inputs: &[Input],
    outcome: &Outcome,
    requests: &[Request],
) -> anyhow::Result<()> {
    let failure = OnceLock::new();
    plan.share_out(requests.len(), "explanations", |worker, number| {
        let request = &requests[number];
        let (input, place) = outcome.origin(request.row);
        let shader = inputs[input].read(plan.pipeline).and_then(|contents| {
            let has_changed = || format!("{} has changed", inputs[input].name);
            contents.shaders.into_iter().nth(place).ok_or_else(has_changed)
        });
        let written = shader.map_err(io::Error::other).and_then(|it| write(request, it, worker));
        if let Err(error) = written {
            _ = failure.set(error);
        }
    })?;
    failure.into_inner().map_or(Ok(()), |error| Err(error.into()))
}

fn write(request: &Request, shader: Shader, worker: &mut Worker) -> io::Result<()> {
    let title = shader.title();
    let failure = |cause: &str| io::Error::other(format!("cannot explain {title}: {cause}"));
    let program =
        shader.program.map_err(|(Miss::Failed(cause) | Miss::Skipped(cause))| failure(&cause))?;
    let own = request.pages.iter().map(|page| page.0);
    let chosen: Vec<_> = request.baseline.into_iter().chain(own).collect();
    let study = Study::new(&title, program, worker, &chosen).map_err(|cause| failure(&cause))?;
    let (baseline, accounts) = study.accounts.split_at(request.baseline.is_some().into());
    request.pages.iter().zip(accounts).try_for_each(|((_, path), account)| {
        let explanation = study.explain(baseline.iter().chain([account]).collect(), Effort::Brief);
        write_whole(path, |out| write_page(&[explanation], Home::Report, out))
    })
}
