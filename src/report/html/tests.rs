use crate::report::sweep::Sweep;
use crate::report::{Bench, Comparison, Options, TextOptions};
use crate::results::{Metric, Miss, Provenance, ResultSet, Row};

/// A run in which a shader's every metric is its count, and a count of 0 is a failure.
fn run(allocator: &str, shaders: impl IntoIterator<Item = (String, u32)>) -> ResultSet {
    let row = |(shader, count): (String, u32)| {
        let metrics = [Metric::Inst, Metric::SpillCost, Metric::AllocateNs];
        let metrics = metrics.map(|metric| (metric, f64::from(count))).to_vec();
        let outcome = if count == 0 { Err(Miss::Failed("<b>no room".into())) } else { Ok(metrics) };
        Row { shader, stage: "FS".to_owned(), input_hash: None, outcome }
    };
    let provenance = Provenance { allocator: allocator.to_owned(), ..Provenance::default() };
    ResultSet::new(provenance, shaders.into_iter().map(row))
}

fn numbered(allocator: &str, counts: &[u32]) -> ResultSet {
    run(
        allocator,
        counts.iter().enumerate().map(|(n, &count)| (format!("app{}/{n}", n % 2), count)),
    )
}

fn page(before: &ResultSet, after: &ResultSet) -> String {
    let mut bytes = Vec::new();
    Comparison::new(before, after, Options::default())
        .unwrap()
        .write_html(TextOptions::default(), &mut bytes)
        .unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn the_verdict_comes_first_and_follows_the_figures() {
    let old = numbered("old", &[10, 20, 30, 40]);
    for (counts, verdict) in [
        ([9, 18, 27, 36], "new is better than old<"),
        ([11, 22, 33, 44], "new is worse than old<"),
        ([10, 20, 30, 41], "new differs in too few shaders for a verdict against old<"),
        ([10, 20, 30, 40], "new gives the same results as old<"),
        ([15, 12, 39, 33], "new is not clearly different from old<"),
        ([9, 18, 27, 0], "new loses 1 shader, and on the rest differs in too few shaders"),
        ([0; 4], "new loses all of old&#39;s 4 shaders<"),
    ] {
        let page = page(&old, &numbered("new", &counts));
        assert!(page.find(verdict).expect(verdict) < page.find("<table").unwrap());
    }
}

#[test]
fn applications_have_their_own_totals_and_shaders_rank_by_percent() {
    let page = page(&numbered("old", &[10, 20, 90, 80]), &numbered("new", &[20, 10, 120, 80]));
    assert!(page.contains(r#"app0</th><td>2</td><td> <span class="change hurt">+40.00%"#));
    assert!(page.contains(r#"app1</th><td>2</td><td> <span class="change helped">-10.00%"#));
    let (_, worst) = page.split_once("Worst for instructions: 2 of 2").unwrap();
    assert!(worst.find("app0/0 FS").unwrap() < worst.find("app0/2 FS").unwrap());
    assert!(page.contains("data-values=\"10,20,90,80,\n20,10,120,,\n\""));
}

#[test]
fn names_stay_text() {
    let names = ["</script><script>alert(1)</script>/a", "=1|2", "\"><b a='\n&amp;", "<b>"];
    let hostile =
        |name, counts: [u32; 4]| run(name, names.map(String::from).into_iter().zip(counts));
    let page = page(&hostile("<b>old", [5; 4]), &hostile("\"><b>new", [9, 1, 7, 0]));
    assert_eq!((page.matches("<script").count(), page.matches("</script").count()), (1, 1));
    assert!(!page.contains("<b>") && !page.contains("<b "));
    let (_, listed) = page.split_once("data-names=\"").unwrap();
    let expected = "&#60;/script&#62;&#60;script&#62;alert(1)&#60;/script&#62;/a FS\n=1|2 FS\n\
                    &#34;&#62;&#60;b a=&#39;\\n&#38;amp; FS\n&#60;b&#62; FS";
    assert_eq!(listed.split_once('"').unwrap().0, expected);
    assert!(!page.contains("src=") && !page.contains("href=\"http"));
}

#[test]
fn more_shaders_bring_no_more_elements() {
    let elements = |count: u32| {
        let shaders = |factor| (0..count).map(move |n| (format!("{n}/a"), 100 + n % 500 * factor));
        page(&run("old", shaders(2)), &run("new", shaders(3))).matches('<').count()
    };
    assert!(elements(10_000) < elements(1000) * 11 / 10);
}

#[test]
fn every_budget_is_totalled_over_the_same_shaders() {
    let roomy = [numbered("old", &[1, 2, 50]), numbered("new", &[1, 1, 40])];
    let tight = [numbered("old", &[10, 20, 0]), numbered("new", &[0; 3])];
    let benches =
        [(64, &roomy), (24, &tight)].map(|(n, runs)| (n, Bench::new(&runs[0], &runs[1..])));
    let sweep = Sweep::new(&benches, &Metric::SpillCost);
    let totals: Vec<_> = sweep.budgets.iter().map(|b| (b.registers, &b.totals[..])).collect();
    assert_eq!(totals, [(24, &[Some(30.0), None][..]), (64, &[Some(3.0), Some(2.0)][..])]);
}
