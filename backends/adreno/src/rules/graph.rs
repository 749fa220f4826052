//! The dependencies within a block on registers, and how much waiting lies beyond each instruction.

use super::{CELLS, Flag, LONGEST_DELAY, Role, Shape, Span, Unit, delay_slots};

/// How many varyings or kills an instruction is made to follow one by one. Past that the latest
/// stands for the others, which keeps the graph linear in size.
const MAX_FAN_IN: usize = 256;

#[derive(Default)]
pub(super) struct Node {
    /// The nodes that must follow, each once, with its delay slots. The order breaks the
    /// scheduler's ties: readers and later writers of its results, then writers of its sources,
    /// then the rest.
    pub followers: Vec<(u32, u8)>,
    /// How many nodes have it among their followers.
    pub leaders: u32,
    /// The most slots of delay and expected waiting on any path from it to the end of the block.
    pub depth: u32,
    /// By flag: whether it is likely to need it.
    is_waiting: [bool; 2],
}

/// `ordered` has pairs of places that keep their order for other reasons than registers.
pub(super) fn build(shapes: &[Shape], ordered: &[(u32, u32)]) -> Vec<Node> {
    let mut nodes: Vec<_> = shapes.iter().map(|_| Node::default()).collect();
    follow_writes(shapes, &mut nodes);
    precede_overwrites(shapes, &mut nodes);
    let mut others = kill_order(shapes);
    others.splice(..0, ordered.iter().copied().filter(|&(_, to)| (to as usize) < shapes.len()));
    others.sort_by_key(|&(_, later)| later);
    others.into_iter().for_each(|(earlier, later)| link(&mut nodes, earlier, later, 0));
    merge_parallel_edges(&mut nodes);
    find_depths(shapes, &mut nodes);
    nodes
}

fn link(nodes: &mut [Node], earlier: u32, later: u32, delay: u8) {
    debug_assert!(earlier < later, "the old order is a valid one");
    match nodes[earlier as usize].followers.last_mut() {
        Some((last, longest)) if *last == later => *longest = delay.max(*longest),
        _ => nodes[earlier as usize].followers.push((later, delay)),
    }
}

fn follow_writes(shapes: &[Shape], nodes: &mut [Node]) {
    let mut writers = [None::<(u32, Span)>; CELLS];
    for (at, shape) in (0..).zip(shapes) {
        for &source in &shape.sources {
            for (element, cell) in source.elements() {
                let Some((earlier, result)) = writers[cell.index()] else { continue };
                let writer = &shapes[earlier as usize];
                link(
                    nodes,
                    earlier,
                    at,
                    estimate_delay((writer, result), (shape, source), element),
                );
                if let Some(latency) = writer.latency {
                    nodes[at as usize].is_waiting[latency.flag as usize] = true;
                }
            }
        }
        for &result in &shape.results {
            for cell in result.cells() {
                if let Some((earlier, _)) = writers[cell.index()].replace((at, result))
                    && earlier != at
                {
                    link(nodes, earlier, at, 0);
                }
            }
        }
    }
}

fn precede_overwrites(shapes: &[Shape], nodes: &mut [Node]) {
    let mut next_writers = [None::<u32>; CELLS];
    for (at, shape) in shapes.iter().enumerate().rev() {
        for cell in shape.sources.iter().flat_map(|source| source.cells()) {
            if let Some(later) = next_writers[cell.index()] {
                link(nodes, at as u32, later, 0);
                nodes[later as usize].is_waiting[Flag::Ss as usize] |= shape.released_by.is_some();
            }
        }
        let written = shape.results.iter().flat_map(|result| result.cells());
        written.for_each(|cell| next_writers[cell.index()] = Some(at as u32));
    }
}

/// The delay slots that the scheduler reckons between a write and the read of its `element`.
///
/// It is Freedreno's estimate, which is a little off the scoreboard's: it takes predicates to be
/// forwarded, and counts the lag of a swap's second source twice.
fn estimate_delay(write: (&Shape, Span), read: (&Shape, Span), element: u8) -> u8 {
    let ((writer, result), (reader, source)) = (write, read);
    if writer.latency.is_some() || writer.unit == Unit::Launch || reader.unit == Unit::Launch {
        return 0;
    }
    let is_same_size = result.is_half == source.is_half;
    let delay = match result.first().is_address() {
        true => LONGEST_DELAY,
        false => delay_slots(reader.unit, is_same_size) - source.lag,
    };
    if !is_same_size || writer.repeat + reader.repeat == 0 {
        return delay;
    }
    let before_read = if reader.repeat > 0 { source.lag } else { element };
    delay.saturating_sub(before_read + writer.repeat - result.lag)
}

/// The hardware needs every varying to be read before a kill. Textures and memory then stay behind
/// it, so that killed threads do not pay for them.
fn kill_order(shapes: &[Shape]) -> Vec<(u32, u32)> {
    let (mut varyings, mut kills, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
    for (at, shape) in (0..).zip(shapes) {
        let leaders = match (shape.role, shape.unit) {
            (Role::Kill, _) => &varyings[..],
            (_, Unit::Texture | Unit::Memory) => &kills[..],
            _ => &[],
        };
        pairs.extend(leaders.iter().map(|&earlier| (earlier, at)));
        let peers = match shape.role {
            Role::Varying => &mut varyings,
            Role::Kill => &mut kills,
            _ => continue,
        };
        if peers.len() == MAX_FAN_IN {
            pairs.extend(peers.drain(..).map(|earlier| (earlier, at)));
        }
        peers.push(at);
    }
    pairs
}

/// Keeps the first edge between two nodes, with the longest delay of any, and counts leaders.
fn merge_parallel_edges(nodes: &mut [Node]) {
    let mut places = vec![None::<usize>; nodes.len()];
    for at in 0..nodes.len() {
        let mut merged: Vec<(u32, u8)> = Vec::with_capacity(nodes[at].followers.len());
        for &(later, delay) in &nodes[at].followers {
            let place = *places[later as usize].get_or_insert(merged.len());
            match merged.get_mut(place) {
                Some((_, longest)) => *longest = delay.max(*longest),
                None => merged.push((later, delay)),
            }
        }
        for &(later, _) in &merged {
            places[later as usize] = None;
            nodes[later as usize].leaders += 1;
        }
        nodes[at].followers = merged;
    }
}

/// Edges point forwards, so one pass from the end finds every depth.
fn find_depths(shapes: &[Shape], nodes: &mut [Node]) {
    for (at, shape) in shapes.iter().enumerate().rev() {
        let through = |&(later, delay): &(u32, u8)| {
            let follower = &nodes[later as usize];
            let awaited = shape.latency.filter(|it| follower.is_waiting[it.flag as usize]);
            follower.depth + u32::from(delay.max(awaited.map_or(0, |latency| latency.slots)))
        };
        nodes[at].depth = nodes[at].followers.iter().map(through).max().unwrap_or(0);
    }
}
