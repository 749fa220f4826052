//! Finds what each instruction of the finished code stands for, for `explain`.

use rabench_allocators::{Allocation, Inst};
use rabench_backend::Error;
use rabench_backend::listing::{Detail, Listing, Site};

use super::apply::{Run, write};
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
    // `apply` has left the edits of its runs, in order. To merge those again could join more of them.
    let (edits, mut origin) = (&allocation.edits, sites.len() as u32);
    let mut runs = Vec::<(Inst, Run)>::new();
    for (position, &(before, edit)) in edits.iter().enumerate() {
        if !runs.last_mut().is_some_and(|(last, run)| *last == before && run.extend(edit)) {
            runs.push((before, Run::of(edit)));
            sites.push(Vec::new());
        }
        sites.last_mut().expect("each run has its sites").push(Site::Edit(position));
    }
    let allocated = write(program, posing, allocation, &runs, |insts| {
        insts.iter_mut().for_each(|inst| inst.origin = Some(origin));
        origin += 1;
    })?;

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
