//! Times each default allocator alone on generated programs, by their size and by their pressure.

mod common;

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput};
use rabench::allocators::{Problem, Registry, check};

const SIZES: [usize; 4] = [100, 400, 1600, 6400];
/// On Bifrost: full occupancy, half occupancy, some spills and many.
const PRESSURES: [usize; 4] = [16, 44, 72, 112];
/// The size of the programs whose pressure varies.
const MIDDLE_SIZE: usize = 400;
/// The instructions in a workload. Small programs come many at a time, so that no branch predictor
/// learns one by heart, and an allocator that is linear takes the same time at each size.
const INSTRUCTIONS: usize = 6400;

/// The problems at one point of a sweep.
struct Workload {
    id: BenchmarkId,
    problems: Vec<Problem>,
}

impl Workload {
    fn new(id: BenchmarkId, size: usize, pressure: usize) -> anyhow::Result<Self> {
        let flags =
            format!("-n {} --instructions {size} --pressure {pressure}", INSTRUCTIONS / size);
        let listings = common::generate(&flags)?;
        // The passes would change both size and pressure.
        let json = common::rabench("compile --no-opt --emit problem", &[listings.path()])?.stdout;
        let problems = serde_json::Deserializer::from_slice(&json).into_iter();
        Ok(Self { id, problems: problems.collect::<Result<_, _>>()? })
    }
}

fn sweep(criterion: &mut Criterion, registry: &Registry, name: &str, workloads: &[Workload]) {
    let mut group = common::group(criterion, name);
    for Workload { id, problems } in workloads {
        let checked_allocator = || {
            let mut allocator = registry.resolve(name).unwrap().instantiate().unwrap();
            for problem in problems {
                check(problem, &allocator.allocate(problem).unwrap()).unwrap();
            }
            allocator
        };
        let instructions: usize = problems.iter().map(Problem::inst_count).sum();
        group.throughput(Throughput::Elements(instructions as u64));
        // Nothing is spent on a benchmark that the filter leaves out.
        let mut instance = None;
        group.bench_function(id.clone(), |bencher| {
            let allocator = instance.get_or_insert_with(checked_allocator);
            bencher.iter(|| {
                problems.iter().for_each(|problem| drop(black_box(allocator.allocate(problem))))
            });
        });
    }
    group.finish();
}

fn main() -> anyhow::Result<()> {
    let by_size =
        SIZES.map(|size| Workload::new(BenchmarkId::new("size", size), size, common::LOW_PRESSURE));
    let by_pressure = PRESSURES
        .map(|words| Workload::new(BenchmarkId::new("pressure", words), MIDDLE_SIZE, words));
    let workloads = by_size.into_iter().chain(by_pressure).collect::<Result<Vec<_>, _>>()?;
    let (mut criterion, registry) = (common::criterion(), Registry::builtin());
    for entry in registry.defaults() {
        sweep(&mut criterion, &registry, entry.name(), &workloads);
    }
    criterion.final_summary();
    Ok(())
}
