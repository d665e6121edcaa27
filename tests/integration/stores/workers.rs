//! A worker in the middle of its file, when its plan ends or its twin overtakes it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parquet_rebase::dataset::{ConvertPlan, ConvertTask};

use super::*;

type Plan = ConvertPlan<fn(&std::path::Path, &Outcome)>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Job {
    Mirror,
    Repair,
    Restore,
}

fn ignore(_: &std::path::Path, _: &Outcome) {}

fn only_task(plan: &mut Plan) -> ConvertTask {
    let mut tasks = plan.next_tasks(1.try_into().unwrap()).unwrap().unwrap();
    tasks.pop().unwrap()
}

/// A job on the file `in/a`, with the task that writes. The file is too long to come with its footer.
fn begin(job: Job) -> (Lake, Plan, ConvertTask) {
    let lake = Lake::new();
    lake.put("in/a", legacy_file(8_000))
        .put("in/_metadata", "summary");
    let backup = Some("s3://lake/saved".as_ref());
    let open = || lake.open("s3://lake/in").unwrap();
    let options = to_corrected();
    let planned: Result<Plan, Error> = match job {
        Job::Mirror => open().plan_convert("s3://lake/out", &options, ignore),
        Job::Repair => open().plan_convert_in_place(backup, &options, ignore),
        Job::Restore => {
            open().convert_in_place(backup, &options, ignore).unwrap();
            open().plan_restore(backup, &options, ignore)
        }
    };
    let mut plan = planned.unwrap();
    if job == Job::Repair {
        let survey = only_task(&mut plan).run(&lake.storage().unwrap());
        plan.record(&survey.unwrap()).unwrap();
    }
    let task = only_task(&mut plan);
    (lake, plan, task)
}

#[test]
fn a_worker_whose_plan_ends_takes_no_further_step() {
    // The plan ends after so many requests of this kind. Then the last key has to stay as it is.
    for (job, verb, key, earlier_requests, untouched) in [
        (Job::Mirror, Verb::Get, "in/a", 0, "out"),
        (Job::Mirror, Verb::Get, "in/a", 1, "out"),
        (Job::Repair, Verb::Get, "in/a", 1, "saved"),
        (Job::Repair, Verb::Put, "saved/a", 0, "in/a"),
        (Job::Restore, Verb::Get, "saved/a", 0, "in/a"),
    ] {
        let (lake, plan, task) = begin(job);
        let contents = move |lake: &Lake| match untouched.split_once('/') {
            Some((folder, name)) => BTreeMap::from_iter(lake.tree(folder).remove_entry(name)),
            None => lake.tree(untouched),
        };
        let plan = Mutex::new(Some(plan));
        let seen = AtomicUsize::new(0);
        let at_the_end = Arc::new(Mutex::new(None));
        let worker = lake.with_faults({
            let (lake, at_the_end) = (lake.clone(), at_the_end.clone());
            move |_, request| {
                if request.verb == verb
                    && request.key == key
                    && seen.fetch_add(1, Ordering::SeqCst) == earlier_requests
                {
                    on_another_thread(|| {
                        plan.lock().unwrap().take();
                        // A later run may have finished by now.
                        lake.put("out/_SUCCESS", "");
                        *at_the_end.lock().unwrap() = Some(contents(&lake));
                    });
                }
                None
            }
        });

        let error = task.run(&worker.storage().unwrap()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cancelled);
        assert_eq!(
            Some(contents(&lake)),
            *at_the_end.lock().unwrap(),
            "{job:?} at {verb:?} {key}"
        );
    }
}

#[test]
fn a_worker_that_its_twin_overtakes_at_any_request_reports_no_failure() {
    for job in [Job::Mirror, Job::Repair, Job::Restore] {
        for at_request in 0.. {
            let (lake, mut plan, task) = begin(job);
            let was_overtaken = Arc::new(AtomicBool::new(false));
            let worker = lake.with_faults({
                let (lake, twin, was_overtaken) =
                    (lake.clone(), task.clone(), was_overtaken.clone());
                move |number, _| {
                    if number == at_request {
                        on_another_thread(|| drop(twin.run(&lake.storage().unwrap()).unwrap()));
                        was_overtaken.store(true, Ordering::SeqCst);
                    }
                    None
                }
            });

            plan.record(&task.run(&worker.storage().unwrap()).unwrap())
                .unwrap();
            let summary = plan.finish().unwrap();
            let done = summary.converted + summary.restored + summary.already_done;
            assert_eq!(
                (done, summary.failed),
                (1, 0),
                "{job:?} at request {at_request}"
            );
            match job {
                Job::Mirror => assert_is_corrected(&lake.tree("out")["a"], 8_000),
                Job::Repair => assert_is_corrected(&lake.tree("in")["a"], 8_000),
                Job::Restore => assert_eq!(lake.tree("in")["a"], legacy_file(8_000)),
            }
            if !was_overtaken.load(Ordering::SeqCst) {
                break;
            }
        }
    }
}

/// A fault runs on a thread of the store's client, which the requests of `work` need meanwhile.
fn on_another_thread(work: impl FnOnce() + Send) {
    tokio::task::block_in_place(|| std::thread::scope(|scope| scope.spawn(work).join().unwrap()));
}
