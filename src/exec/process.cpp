#include "exec/process.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "exec/host_lines.hpp"
#include "exec/launcher.hpp"

namespace workbench::exec {
namespace {

using verify::Kind;

std::string why_closed(const std::string& path, const std::string& process) {
  const std::string file = fs::path(path).filename();
  constexpr std::string_view record =
      "record it on a GPU with `workbench capture`, whose launches "
      "`workbench run` can then check anywhere";
  const std::string relink = fmt::format("link it with -cudart shared, or {}", record);
  if (file.starts_with("libcudart"))
    return fmt::format("it opens NVIDIA's own {}, which needs NVIDIA's driver; {}", path, record);
  if (file.starts_with("libtorch") || file.starts_with("libc10"))
    return fmt::format("PyTorch needs NVIDIA's driver; {}", record);
  if (file.starts_with("libcu") || file.starts_with("libnpp") || file.starts_with("libnccl"))
    return fmt::format("it uses {}, which needs NVIDIA's driver; {}", file, record);
  return fmt::format("{} has CUDA's runtime linked in statically; {}",
                     file.empty() ? process : file, relink);
}

class Process {
 public:
  Process(Session& session, int pid, std::string name, ByteSpan first_image)
      : session_(session),
        pid_(pid),
        name_(std::move(name)),
        arch_(arch_for(session, first_image)),
        context_(std::in_place, session, name_, arch_, memory_),
        launcher_(session, name_, pid) {}

  Welcome welcome() {
    const emu::Architecture& architecture = *emu::find_architecture(arch_.sm);
    return {file_.path(), static_cast<u32>(arch_.sm), architecture.multiprocessors,
            architecture.max_shared_bytes, device::global_memory_capacity()};
  }

  Bytes answer(MessageReader& message) {
    const auto request = message.take<Request>();
    const bool outlasts_faults = request == Request::reset || request == Request::describe ||
                                 request == Request::closed || request == Request::error_seen;
    reply_ = {.sticky = reply_.sticky};
    call_ = {};
    Bytes values;
    try {
      if (reply_.sticky != Status::success && !outlasts_faults) throw Refusal{reply_.sticky};
      values = carry_out(request, message);
    } catch (const Refusal& refusal) {
      reply_.error = refusal.status;
      if (refusal.failure) enter_finding(*refusal.failure);
    } catch (const Error& error) {
      give_up(name_, error.what());
    } catch (const device::Fault& fault) {
      give_up(name_, fault.what());
    }
    Bytes reply = pack(reply_);
    reply.insert(reply.end(), values.begin(), values.end());
    return reply;
  }

 private:
  static Arch arch_for(const Session& session, ByteSpan first_image) {
    if (const auto& given = session.settings.arch) return {given->sm};
    return session.toolchain.only_target().value_or(suitable_arch(first_image));
  }

  Bytes carry_out(Request request, MessageReader& message) {
    switch (request) {
      case Request::allocate: return pack(allocate(message));
      case Request::describe: return pack(memory_.describe(message.take<u64>()));
      case Request::usage: return pack(memory_.global().free_bytes());
      case Request::load: return pack(context_->kernels.load(message.take<Bytes>()));
      case Request::function:
      case Request::variable: return look_up(request, message);
      case Request::release: release(message); break;
      case Request::upload:
      case Request::download: transfer(request == Request::upload, message); break;
      case Request::copy: copy(message); break;
      case Request::fill: fill(message); break;
      case Request::overrun: overrun(message); break;
      case Request::launch: launch(message); break;
      case Request::refused: refuse(message); break;
      case Request::error_seen: launcher_.settle_refusal(true); break;
      case Request::lacks: lack(message.take<std::string>()); break;
      case Request::closed: give_up(name_, why_closed(message.take<std::string>(), name_)); break;
      case Request::reset: reset(message); break;
      case Request::hello: break;
    }
    return {};
  }

  Allocation allocate(MessageReader& message) {
    MemoryKind kind{};
    u64 size = 0, address = 0;
    message(call_, kind, size, address);
    return memory_.allocate(call_, kind, size, address);
  }

  void release(MessageReader& message) {
    MemoryKind kind{};
    u64 address = 0;
    message(call_, kind, address);
    memory_.release(call_, kind, address);
  }

  Bytes look_up(Request request, MessageReader& message) {
    u32 module = 0;
    std::string name;
    message(module, name);
    if (request == Request::function) return pack(context_->kernels.find_function(module, name));
    const auto variable = context_->kernels.find_variable(module, name);
    if (!variable) throw Refusal{Status::not_found};
    return pack(*variable);
  }

  void transfer(bool is_upload, MessageReader& message) {
    Piece piece;
    message(call_, piece);
    const auto whole =
        memory_.reach(call_, piece.address, piece.size, is_upload ? "writes" : "reads");
    const ByteSpan staged = ByteReader{"a copy", file_.staging()}.slice(0, piece.count);
    const ByteSpan part = ByteReader{"a copy", whole.bytes}.slice(piece.offset, piece.count);
    std::ranges::copy(is_upload ? staged : part,
                      is_upload ? whole.bytes.data() + piece.offset : file_.staging().data());
    if (piece.offset + piece.count < piece.size) return;
    if (is_upload) memory_.mark_written(piece.address, piece.size);
    if (whole.kind == MemoryKind::device) tell_witness({piece.address, piece.size}, is_upload);
  }

  void copy(MessageReader& message) {
    u64 target = 0, source = 0, size = 0;
    message(call_, target, source, size);
    const auto from = memory_.reach(call_, source, size, "reads");
    const auto to = memory_.reach(call_, target, size, "writes");
    std::memmove(to.bytes.data(), from.bytes.data(), size);
    memory_.copy_marks(from, target);
    const bool is_upload = from.kind == MemoryKind::pinned;
    if (is_upload != (to.kind == MemoryKind::pinned))
      tell_witness({is_upload ? target : source, size}, is_upload);
  }

  void fill(MessageReader& message) {
    u64 address = 0, count = 0;
    u32 element_bytes = 0, value = 0;
    message(call_, address, count, element_bytes, value);
    const u64 size = std::min(count, u64{1} << 60) * element_bytes;
    const auto range = memory_.reach(call_, address, size, "writes");
    if (element_bytes == 1)
      std::ranges::fill(range.bytes, static_cast<u8>(value));
    else
      for (u64 at = 0; at < range.bytes.size(); ++at)
        range.bytes[at] = value >> at % element_bytes * 8;
    memory_.mark_written(address, range.bytes.size());
  }

  void overrun(MessageReader& message) {
    Piece piece;
    message(call_, piece);
    throw Refusal{Status::invalid_value,
                  {{Kind::out_of_bounds,
                    fmt::format("it copies {} at offset {} of a variable that has {}",
                                count_of(piece.count, "byte"), piece.offset, piece.size)}}};
  }

  void launch(MessageReader& message) {
    const auto asked = message.take<Launch>();
    launcher_.launch(*context_, asked, message.take<Bytes>(), reply_);
  }

  void refuse(MessageReader& message) {
    const Ledger::Line line = context_->kernels.kernel(message.take<u32>()).line;
    launcher_.note_refusal(line, fmt::format("with CUDA's error {}", message.take<u32>()));
  }

  void tell_witness(device::Buffer place, bool is_upload) {
    EmulatedView view(memory_, context_->kernels);
    if (session_.witness != nullptr) session_.witness->after_copy(place, is_upload, view);
  }

  void reset(MessageReader& message) {
    message(call_);
    context_.emplace(session_, name_, arch_, memory_);
    memory_.release_all(call_);
    reply_.sticky = Status::success;
  }

  void lack(const std::string& call) {
    give_up(call, fmt::format("workbench's CUDA lacks {}; record the program on a GPU with "
                              "`workbench capture`",
                              call));
  }

  // Whatever the program did next would rest on something that never happened.
  void give_up(const std::string& name, const std::string& reason) {
    session_.ledger.add(session_.ledger.line_of(name_, name),
                        verify::decide({Kind::unsupported, reason}));
    reply_.error = reply_.sticky = Status::not_supported;
  }

  void enter_finding(const verify::Failure& failure) {
    const Ledger::Line line =
        session_.ledger.line_of(name_, call_.name.empty() ? name_ : call_.name);
    if (failure.kind == Kind::build) reply_.sticky = reply_.error;
    if (session_.ledger.has_failed(line)) return;
    verify::Decision decision = verify::decide(failure);
    decision.finding->source = find_host_line(pid_, call_.stack);
    launcher_.add_histories(decision, memory_);
    session_.ledger.add(line, decision);
  }

  Session& session_;
  int pid_;
  std::string name_;
  Arch arch_;
  MemoryFile file_{staging_bytes};
  ProcessMemory memory_{file_};
  std::optional<Context> context_;
  Launcher launcher_;
  ReplyHead reply_;
  Call call_;  // of the request in hand, if it has one
};

}  // namespace

void serve_process(Connection& connection, Session& session) {
  std::optional<MessageReader> message = connection.receive();
  if (!message || message->take<Request>() != Request::hello) return;
  const std::string name = fs::path(message->take<std::string>()).filename();
  Process process(session, connection.pid(), name, message->take<Bytes>());
  connection.send(pack(ReplyHead{}, process.welcome()));
  while ((message = connection.receive())) connection.send(process.answer(*message));
}

}  // namespace workbench::exec
