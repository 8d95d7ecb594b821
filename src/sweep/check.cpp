// An oracle that is built from a point, such as its own PTX, cannot tell whether the point is a
// right algorithm. So unless all points have one oracle, they are also held to each other.

#include "sweep/check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "infer/call.hpp"
#include "infer/signature_declarations.hpp"
#include "sweep/binding.hpp"
#include "verify/survey.hpp"

namespace workbench::sweep {
namespace {

using artifact::Record;
using artifact::Verdict;
using verify::Kind;
using workload::Case;
using Points = std::vector<Point*>;

std::vector<workload::Launch> open_launch(const Point& point) {
  return {{.geometry = point.job.manifest->geometry}};
}

bool has_given_oracle(const Point& point) {
  return point.job.manifest->has_reference() || point.settings->has_baseline() ||
         point.settings->compares_with_interpreter;
}

std::string key_of_questions(const Point& point) {
  std::string key;
  for (const Case& which : point.cases) key += suite::key_of_question(*point.job.manifest, which);
  return key;
}

std::string key_of_oracle(const Point& point) {
  const suite::Job& job = point.job;
  std::string key = key_of_questions(point);
  if (job.manifest->has_reference()) return key;
  const verify::Program& program = job.baseline ? *job.baseline : *job.candidate;
  const std::string& ptx = program.module->build.ptx;
  key += ptx.empty() ? program.module->cubin_hash : hash_hex(bytes_of(ptx));
  key += std::string(program.kernel->name) + suite::key_of_shapes(open_launch(point));
  for (const Case& which : point.cases) key += suite::key_of_shapes(which.launches_of_baseline());
  return key;
}

bool have_one_oracle(const Points& points) {
  const std::string first = key_of_oracle(*points.at(0));
  return std::ranges::all_of(points,
                             [&](const Point* one) { return key_of_oracle(*one) == first; });
}

// Each side keeps a workspace of its own size.
void add_baseline(Case& which, const Case& theirs) {
  which.baseline_launches = theirs.launches;
  for (std::size_t at = 0; at < theirs.buffers.size(); ++at) {
    if (theirs.buffers[at].count == which.buffers[at].count) continue;
    for (workload::Launch& launch : which.baseline_launches)
      for (workload::Argument& argument : launch.arguments)
        for (workload::Field& field : argument.fields)
          if (field.buffer == at) field.buffer = which.buffers.size();
    which.buffers.push_back(theirs.buffers[at]);
  }
}

// Whether the other point could be the one to blame. An inferred call is made to fit the other
// point, so a fault in it may be the call's.
bool could_be_of_other(const Record& record) {
  if (record.verdict == Verdict::pass) return !record.baseline_error.empty();
  switch (record.finding->kind) {
    case Kind::mismatch:
    case Kind::undecided: return true;
    case Kind::race:
    case Kind::bad_mask:
    case Kind::scoreboard:
    case Kind::stall:
    case Kind::illegal_instruction: return false;
    default: return record.inferred && is_failure(record.verdict);
  }
}

void leave_undecided(Record& record, std::string reason) {
  record_decision(verify::decide({Kind::undecided, std::move(reason)}), record);
  record.evidence.reset();
}

struct Comparison {
  Record record;
  bool differs = false;  // and either point could be the wrong one
};

class GroupCheck {
 public:
  GroupCheck(Points points, const CheckOptions& options)
      : rivals_{std::move(points)}, options_(options) {
    for (Point* point : rivals_.points)
      if (!point->is_settled) built_.emplace(point, point->job.record);
  }

  Rivals run(Points& set_apart) {
    Points running = rivals_.points;
    std::erase_if(running, [](const Point* point) { return point->is_settled; });
    if (running.empty()) return rivals_;
    const bool is_one_oracle = have_one_oracle(running);
    // The interpreter is too slow for a large case.
    is_checked_alone_ = has_given_oracle(*running[0]) || running.size() == 1 ||
                        (is_one_oracle && std::ranges::all_of(running[0]->cases, verify::is_small));
    try {
      if (is_checked_alone_) {
        check_each(running, [&](Point& point) { check_alone(point); });
        std::erase_if(running, [](const Point* point) { return !point->passed(); });
      }
      if (!is_checked_alone_ || (running.size() > 1 && !have_one_oracle(running)))
        check_agreement(running);
    } catch (const Interrupted&) {
      // The caller sees the flag.
    }
    if (anchor_ != nullptr) conclude(set_apart);
    return rivals_;
  }

 private:
  // The first that passes fixes the sizes at which all are timed and counted.
  void check_each(Points points, const std::function<void(Point&)>& check) {
    auto next = points.begin();
    Point* first = nullptr;
    for (; next != points.end() && first == nullptr && has_open_sizes(**next); ++next) {
      check(**next);
      if ((*next)->passed()) first = *next;
    }
    if (first != nullptr) sizes_ = first->sizes;
    parallel_for(points.end() - next, [&](std::size_t i) { check(*next[i]); });
  }

  static bool has_open_sizes(const Point& point) {
    return point.cases.empty() && (point.settings->times() || point.settings->explain);
  }

  Record checked(Point& point, suite::Job job, std::vector<Case> cases,
                 const suite::Settings& settings) {
    suite::Rivalry rivalry{options_.memo, sizes_};
    job.record = built_.at(&point);
    try {
      point.device = check_job(job, std::move(cases), options_.devices, settings, 2, &rivalry);
    } catch (const Error& error) {
      record_decision(verify::decide({Kind::not_run, error.what()}), job.record);
      point.error = std::current_exception();
    }
    point.sizes = rivalry.sizes;
    if (!point.timing.which) point.timing = std::move(rivalry.timing);
    options_.on_checked(point);
    return job.record;
  }

  void check_alone(Point& point) {
    point.job.record = checked(point, point.job, point.cases, *point.settings);
    point.is_settled = true;
  }

  Record checked_against(Point& point, const Point& other) {
    suite::Job job = point.job;
    job.baseline = other.job.candidate;
    job.compilations[1] = other.job.compilations[0];
    suite::Settings settings = *point.settings;
    settings.compares_with_interpreter = false;
    settings.explain &= !is_checked_alone_;
    settings.compare = other.settings->toolchain;
    settings.baseline = {};
    if (&point != &other)
      settings.baseline = {other.job.manifest->source, "", other.job.manifest->geometry};
    std::vector<Case> cases = point.cases;
    for (std::size_t i = 0; i < cases.size(); ++i) add_baseline(cases[i], other.cases[i]);
    return checked(point, std::move(job), std::move(cases), settings);
  }

  // The anchor is the first point that has no fault of its own.
  void check_agreement(const Points& points) {
    for (Point* point : points) point->is_settled = false;
    const auto check_for_faults = [&](Point& point) {
      if (is_checked_alone_) return;
      Record record = checked_against(point, point);
      // A fault of the baseline's accuses nobody, but here it is the point's own.
      if (!record.baseline_error.empty() && !is_failure(record.verdict) && !record.inferred)
        if (Record alone = checked(point, point.job, point.cases, *point.settings);
            is_failure(alone.verdict))
          record = std::move(alone);
      point.is_settled = record.verdict != Verdict::pass;
      point.job.record = std::move(record);
    };
    // The first will usually do.
    for (std::size_t done = 0; done < points.size() && anchor_ == nullptr;) {
      const std::size_t count =
          std::min<std::size_t>(done == 0 ? 1 : core_count(), points.size() - done);
      parallel_for(count, [&](std::size_t i) { check_for_faults(*points[done + i]); });
      for (const std::size_t end = done + count; done < end && anchor_ == nullptr; ++done)
        if (!points[done]->is_settled) anchor_ = points[done];
    }
    if (anchor_ == nullptr) return;
    if (anchor_->cases.empty()) sizes_ = anchor_->sizes;
    for (Point* point : points) {
      if (point->is_settled || point == anchor_) continue;
      others_.push_back(point);
      if (!is_checked_alone_) point->timing = {};
    }
    compared_.resize(others_.size());
    parallel_for(others_.size(), [&](std::size_t i) { compared_[i] = compare(*others_[i]); });
  }

  // A point that faults, and runs cleanly in no call of its own either, has no results to set
  // against the anchor's. Such is a tile that needs more threads than a block has.
  Comparison compare(Point& point) {
    Comparison made{checked_against(point, *anchor_)};
    const Record& record = made.record;
    made.differs = could_be_of_other(record);
    if (made.differs && !is_checked_alone_ && record.inferred && !record.mismatch &&
        record.finding && record.finding->site)
      made.differs = checked_against(point, point).verdict == Verdict::pass;
    return made;
  }

  // An argument that changes along with the code, the launch or a workspace may only describe
  // those, as a tile's width or a count of partial sums does. It then excuses no difference.
  bool asks_for_other_results(const Point& point) const {
    const std::string questions = key_of_questions(point);
    const auto means_of = [](const Point& one) {
      std::string key = suite::key_of_code({.programs = {*one.job.candidate}});
      for (const Case& which : one.cases)
        key += suite::key_of_buffers(which, true) + suite::key_of_shapes(which.launches);
      return key;
    };
    return questions != key_of_questions(*anchor_) &&
           (point.job.manifest->has_reference() ||
            std::ranges::any_of(others_, [&](const Point* other) {
              return key_of_questions(*other) == questions &&
                     means_of(*other) == means_of(*anchor_);
            }));
  }

  void conclude(Points& set_apart) {
    const bool is_trusted = options_.trusts_first && anchor_ == rivals_.points[0];
    Points agreeing, differing;
    for (std::size_t i = 0; i < others_.size(); ++i) {
      if (!compared_[i]) continue;
      Point& point = *others_[i];
      auto& [record, differs] = *compared_[i];
      if (differs && asks_for_other_results(point)) {
        point.job.record = built_.at(&point);
        point.timing = {};
        set_apart.push_back(&point);
        std::erase(rivals_.points, &point);
        continue;
      }
      if (differs)
        record.reason = fmt::format("it disagrees with {}: {}{}", anchor_->label, record.reason,
                                    record.reason.empty() ? record.baseline_error : "");
      if (differs || record.verdict == Verdict::pass)
        (differs ? differing : agreeing).push_back(&point);
      if (differs || record.verdict != Verdict::pass || !is_checked_alone_)
        point.job.record = std::move(record);
      point.is_settled = true;
    }
    anchor_->is_settled = !interrupted() || !agreeing.empty() || !differing.empty();
    if (!is_checked_alone_) name_oracle(agreeing, !differing.empty());
    if (!differing.empty() && !is_trusted) return dispute(agreeing, differing);
    if (agreeing.empty() && differing.empty() && !is_checked_alone_ && !interrupted()) {
      anchor_->is_settled = false;
      try {
        check_alone(*anchor_);
      } catch (const Interrupted&) {
        return;
      }
    }
  }

  void name_oracle(Points agreeing, bool has_differing) {
    const bool has_witness = has_differing || std::ranges::any_of(agreeing, [](const Point* point) {
                               return point->job.record.checked_against != "itself";
                             });
    agreeing.push_back(anchor_);
    for (Point* point : has_witness ? agreeing : Points()) {
      Record& record = point->job.record;
      record.checked_against = "other points";
      std::erase_if(record.notes, [](const std::string& note) {
        return note.starts_with("compared with itself");
      });
    }
  }

  // A majority proves nothing: points that lose the same tail agree with each other.
  void dispute(Points agreeing, const Points& differing) {
    agreeing.push_back(anchor_);
    for (Point* point : agreeing)
      leave_undecided(point->job.record, fmt::format("it ran cleanly, but {} gave other results",
                                                     count_of(differing.size(), "other point")));
    for (Point* point : differing) leave_undecided(point->job.record, point->job.record.reason);
    rivals_.is_disputed = true;
    rivals_.notes.push_back(
        fmt::format("the points disagree, and nothing says which are right: add a reference{}, "
                    "leave out the wrong ones with --where, or {}",
                    anchor_->job.baseline ? "" : " or a --baseline",
                    anchor_ == rivals_.points[0]
                        ? fmt::format("give --trust-first if {} is right", anchor_->label)
                        : "list the values of a right point first and give --trust-first"));
    if (std::ranges::any_of(differing, [&](const Point* point) {
          return key_of_questions(*point) != key_of_questions(*anchor_);
        }))
      rivals_.notes.emplace_back(
          "their arguments differ too; if those ask for other results, add a reference or sweep "
          "each value by itself");
  }

  Rivals rivals_;
  const CheckOptions& options_;
  std::map<const Point*, Record> built_;  // the records before any check
  std::vector<workload::Size> sizes_;
  bool is_checked_alone_ = false;
  Point* anchor_ = nullptr;
  Points others_;
  std::vector<std::optional<Comparison>> compared_;  // each of those against the anchor
};

}  // namespace

std::string key_of_problem(const Point& point) {
  std::string key;
  for (const Case& which : point.cases) key += suite::key_of_buffers(which, false);
  const suite::Job& job = point.job;
  if (job.manifest->has_arguments()) return key;
  // An inferred call is of the types that the kernel's name spells out. Those that its code shows
  // are a guess, and count only where a macro may have changed them. Which of a struct's fields are
  // read is no part of the problem.
  const bool may_differ = has_macro_in_a_head(job.manifest->source);
  const infer::Signature signature = signature_of(*job.candidate, job.compilations[0]);
  const std::vector<u32>& sizes = signature.parameter_sizes;
  auto declared = infer::find_declarations(job.candidate->kernel->name, "", sizes);
  for (const infer::Slot& slot : signature.slots)
    if (may_differ && !signature.is_struct[slot.parameter] && !declared[slot.parameter].type)
      declared[slot.parameter].type = slot.type;
  for (std::size_t at = 0; at < sizes.size(); ++at) {
    const std::optional<workload::Type> type = declared[at].type;
    key += fmt::format("{} {};", type ? name_of(*type) : "", sizes[at]);
  }
  for (const workload::GivenArgument& given : job.manifest->some_arguments)
    if (has_parameter(signature, given))
      key += given.spec + suite::key_of_buffers({.buffers = given.buffers}, false) +
             (given.argument ? suite::key_of_arguments({{.arguments = {*given.argument}}}) : "");
  return key;
}

std::string key_of_work(const Point& point) {
  std::string key = key_of_problem(point) + key_of_questions(point) +
                    suite::key_of_shapes(open_launch(point)) +
                    suite::key_of_code({.programs = {*point.job.candidate}});
  for (const Case& which : point.cases)
    key += suite::key_of_code(sides_of(point.job, which).candidate) +
           suite::key_of_shapes(which.launches) + suite::key_of_arguments(which.launches);
  return key;
}

std::vector<Rivals> check_points(Points points, const CheckOptions& options) {
  std::vector<Rivals> all;
  while (!points.empty()) {
    Points set_apart;
    all.push_back(GroupCheck(std::move(points), options).run(set_apart));
    points = std::move(set_apart);
  }
  if (all.size() < 2) return all;
  for (Rivals& rivals : all) {
    rivals.may_name_fastest = rivals.points[0]->job.manifest->has_reference();
    rivals.notes.emplace_back(
        rivals.may_name_fastest
            ? "the reference asks for other results on the same buffers in another table"
            : "another table has the same buffers, but its arguments give other results. Nothing "
              "says that this is meant, so either may be wrong and no point is called fastest: add "
              "a reference, or sweep each value by itself");
  }
  return all;
}

}  // namespace workbench::sweep
