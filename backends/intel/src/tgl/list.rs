//! Finds what each instruction of the finished code stands for, for `explain`.

use rabench_allocators::{Allocation, Inst};
use rabench_backend::Error;
use rabench_backend::listing::{Detail, Listing, Site};

use super::apply::{Run, apply};
use super::pose::{Posing, Step};
use crate::brw::Program;
use crate::finish::Code;
use crate::scoreboard::Policy;

pub(super) fn list(
    program: &Program,
    posing: &Posing,
    allocation: &Allocation,
    policy: Policy,
    detail: Detail,
) -> Result<Listing, Error> {
    // By origin. The instructions of each run of edits are given one, past those of the program.
    let mut sites = vec![Vec::new(); program.insts().count()];
    for (id, step) in posing.steps.iter().enumerate() {
        if let Step::Inst { index, .. } = *step {
            sites[index].push(Site::Inst(Inst::new(id)));
        }
    }
    let (mut runs, mut rewritten) = (Vec::new(), allocation.clone());
    let allocated = apply(program, posing, &mut rewritten, |run, insts| {
        insts.iter_mut().for_each(|inst| inst.origin = Some((sites.len() + runs.len()) as u32));
        runs.push(run);
    })?;
    // The rewritten edits are those of the runs, in order, and so tell where each run stands.
    let (edits, mut next) = (&allocation.edits, 0);
    for run in runs {
        let before = rewritten.edits[next].0;
        next += run.edits().count();
        let group = (edits.partition_point(|it| it.0 < before)..edits.len())
            .take_while(|&position| edits[position].0 == before);
        let joined = group.filter(|&position| run.shares_a_word_with(Run::of(edits[position].1)));
        sites.push(joined.map(Site::Edit).collect());
    }

    let code = Code::scheduled(allocated, policy);
    let mut listing = Listing::new(&code, detail);
    code.list(&mut listing, |listing, inst| {
        let sites = inst.origin.map_or(&[][..], |origin| &sites[origin as usize]);
        if let Some(&site) = sites.first() {
            let inst = match site {
                Site::Inst(inst) => inst,
                Site::Edit(position) => edits[position].0,
            };
            listing.enter(posing.problem.block_of(inst).index());
        }
        sites
    });
    Ok(listing)
}
