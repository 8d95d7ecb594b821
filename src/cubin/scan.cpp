#include "cubin/scan.hpp"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>

#include "base/parallel.hpp"

namespace workbench::cubin {
namespace {

// Buffers to inflate into. They are reused, as fresh pages cost as much as the inflating does.
// Together they stay within the budget however many cores there are; a larger image runs alone.
class BufferPool {
 public:
  class Loan {
   public:
    Loan(BufferPool& pool, u64 size) : pool_(pool), size_(pool.take(size, buffer_)) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { pool_.give_back(size_, std::move(buffer_)); }

    Bytes& buffer() { return buffer_; }

   private:
    BufferPool& pool_;
    Bytes buffer_;
    u64 size_;
  };

 private:
  static constexpr u64 budget_bytes = u64{128} << 20;

  // Returns the bytes charged. `buffer` stays empty where no idle one is large enough.
  u64 take(u64 size, Bytes& buffer) {
    if (size == 0) return 0;
    std::unique_lock lock(mutex_);
    returned_.wait(lock, [&] { return lent_bytes_ == 0 || lent_bytes_ + size <= budget_bytes; });
    if (const auto fit = idle_.lower_bound(size); fit != idle_.end()) {
      buffer = std::move(idle_.extract(fit).mapped());
      size = std::max(size, buffer.size());
    } else {
      idle_.clear();  // all too small, and they would count against the new one
    }
    lent_bytes_ += size;
    return size;
  }

  void give_back(u64 charged, Bytes buffer) {
    const std::lock_guard lock(mutex_);
    lent_bytes_ -= charged;
    if (const u64 room = buffer.capacity(); room > 0) idle_.emplace(room, std::move(buffer));
    returned_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable returned_;
  std::multimap<u64, Bytes> idle_;
  u64 lent_bytes_ = 0;
};

// Runs each delivery as soon as all before it have run.
class DeliveryQueue {
 public:
  explicit DeliveryQueue(std::size_t count) : waiting_(count) {}

  void submit(std::size_t index, Delivery delivery) {
    const std::lock_guard lock(mutex_);
    waiting_[index] = std::move(delivery);
    while (next_ < waiting_.size() && waiting_[next_]) {
      const Delivery due = std::move(*waiting_[next_++]);
      if (due) due();
    }
  }

 private:
  std::mutex mutex_;
  std::vector<std::optional<Delivery>> waiting_;
  std::size_t next_ = 0;
};

Delivery load_and_work(const Image& image, BufferPool& pool, const ImageWork& work) {
  try {
    BufferPool::Loan loan(pool, image.compression == Compression::none ? 0 : image.inflated_size());
    return work(image, load_image(image, loan.buffer()));
  } catch (const std::bad_alloc&) {
    throw Error(image.place, "there is not enough memory to read it", "raise the limit on memory");
  }
}

}  // namespace

std::vector<Error> scan_images(std::span<const Image> images, const ImageWork& work) {
  std::vector<Error> problems;
  BufferPool pool;
  DeliveryQueue queue(images.size());
  parallel_for(images.size(), [&](std::size_t index) {
    Delivery delivery;
    try {
      delivery = load_and_work(images[index], pool, work);
    } catch (const Error& error) {
      delivery = [&problems, error] { problems.push_back(error); };
    }
    queue.submit(index, std::move(delivery));
  });
  return problems;
}

}  // namespace workbench::cubin
