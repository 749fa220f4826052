//! Follows a choice between two constants through arithmetic with other constants.
//!
//! Where both ways give the same word, as in `min((c ? 1 : 0) + 1, 1)`, the result is a constant.
//! Both are worked out by the simulator, so this is exact.

use super::super::rewrite::Inst;
use super::Folder;
use crate::ir::Operand;

impl Folder<'_, '_, '_> {
    /// The result of the exact instruction `inst`, if the choice that it depends on makes no
    /// difference.
    pub(super) fn same_either_way(&self, inst: &Inst) -> Option<u32> {
        let [first, second] = self.results_either_way(inst)?;
        (first == second).then_some(first)
    }

    /// Records the two words that the exact instruction `inst` can give, if they are known.
    pub(super) fn note_two_words(&mut self, inst: &Inst) {
        if let Some(words) = self.constant_arms(inst).or_else(|| self.results_either_way(inst)) {
            let (table, index) = (&mut self.state.two_words, inst.results[0].index());
            table.resize(table.len().max(index + 1), None);
            table[index] = Some(words);
        }
    }

    /// What `inst` gives for each of the two words of a value, if all else that it reads is constant.
    fn results_either_way(&self, inst: &Inst) -> Option<[u32; 2]> {
        let value = inst.variables_read().next()?;
        let [first, second] = (*self.state.two_words.get(value.index())?)?.map(|word| {
            let mut known = inst.clone();
            for source in known.sources.iter_mut().filter(|read| read.variable() == Some(value)) {
                source.operand = Operand::Constant(word);
            }
            self.constant_result(&known)
        });
        Some([first?, second?])
    }
}
