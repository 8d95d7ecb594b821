#include "timing/race.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "timing/statistics.hpp"

namespace workbench::timing {
namespace {

using Call = artifact::Speed::Call;
using Rivals = std::vector<std::size_t>;

constexpr std::size_t first_look = 4, usual_rounds = 8, most_rounds = 128;
// The race ends once no rival that is left can be off the leader's time by more than this.
constexpr double close_enough = 0.003;
// Failing that, it ends after this long, and so many times what the rounds to the first look took.
constexpr double limit_s = 1, limit_in_first_looks = 3;

// The rounds after which anything is decided. They are few, as each takes a share of the risk.
std::vector<std::size_t> looks_for(const RaceOptions& options) {
  std::vector<std::size_t> looks = {first_look};
  while (looks.back() < most_rounds * options.repeat)
    looks.push_back(looks.back() % 3 == 0 ? looks.back() / 3 * 4 : looks.back() / 2 * 3);
  return looks;
}

class Field {
 public:
  // The leader is chosen by the samples, so every pair at every look has its share of the risk.
  Field(std::size_t rivals, std::size_t looks, const RaceOptions& options)
      : standings_(rivals),
        left_(rivals),
        risk_(overall_risk / std::max(0.5 * rivals * (rivals - 1), 1.0) / looks / options.races),
        allowance_(options.allowance) {
    std::iota(left_.begin(), left_.end(), 0);
  }

  const Rivals& left() const { return left_; }
  std::size_t rounds() const { return standings_[left_[0]].times_us.size(); }

  void add(const Round& round) {
    for (std::size_t i = 0; i < left_.size(); ++i)
      standings_[left_[i]].times_us.push_back(round.times_us[i]);
  }

  void drop_losers() {
    leader_ = std::ranges::min(left_, {}, [&](std::size_t i) { return ratio(i, left_[0]).ratio; });
    std::erase_if(left_, [&](std::size_t i) { return ratio(i, leader_).call == Call::slower; });
  }

  bool is_close() const {
    return std::ranges::all_of(left_, [&](std::size_t i) {
      return ratio(i, leader_).high <= std::exp(close_enough + allowance_);
    });
  }

  // A rank holds the rivals that were not shown to be slower than its fastest.
  std::vector<Standing> standings() {
    Rivals order(standings_.size());
    std::iota(order.begin(), order.end(), 0);
    for (const std::size_t i : order) {
      standings_[i].speed = ratio(i, leader_);
      standings_[i].speed.call = std::ranges::binary_search(left_, i) ? Call::same : Call::slower;
    }
    standings_[leader_].speed = {1, 1, 1, Call::same};
    std::ranges::stable_sort(order, {}, [&](std::size_t i) {
      return std::pair(standings_[i].speed.call == Call::slower, standings_[i].speed.ratio);
    });
    for (std::size_t place = 0, head = 0; place < order.size(); ++place) {
      if (place == left_.size() ||
          (place > left_.size() && ratio(order[place], order[head]).call == Call::slower))
        head = place;
      standings_[order[place]].rank = head + 1;
    }
    return standings_;
  }

 private:
  artifact::Speed ratio(std::size_t rival, std::size_t other) const {
    return paired_ratio(standings_[rival].times_us, standings_[other].times_us, risk_, allowance_);
  }

  std::vector<Standing> standings_;
  Rivals left_;
  std::size_t leader_ = 0;
  double risk_, allowance_;
};

}  // namespace

std::vector<Standing> race(std::size_t rivals, const std::function<Round(const Rivals&)>& run_round,
                           const RaceOptions& options) {
  const std::vector<std::size_t> looks = looks_for(options);
  Field field(rivals, looks.size(), options);
  double spent_s = 0, allowed_s = 0;
  for (const std::size_t look : looks) {
    std::vector<Round> rounds;
    while (field.rounds() + rounds.size() < look) {
      rounds.push_back(run_round(field.left()));
      if (rounds.back().times_us.empty())
        return look == first_look ? std::vector<Standing>() : field.standings();
      spent_s += rounds.back().cost_s;
    }
    for (const Round& round : rounds) field.add(round);
    field.drop_losers();
    if (look == first_look) allowed_s = options.repeat * (limit_s + limit_in_first_looks * spent_s);
    if (spent_s > allowed_s || (look >= usual_rounds * options.repeat && field.is_close())) break;
  }
  return field.standings();
}

}  // namespace workbench::timing
