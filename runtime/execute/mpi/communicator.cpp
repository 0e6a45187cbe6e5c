#include "execute/mpi/communicator.hpp"

#include <array>
#include <thread>

#include "execute/mpi/binding.hpp"
#include "execute/mpi/join.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

constexpr int in_step = 1;
constexpr int failed = 2;

template <class Test>
void sleep_until(Test is_done) {
  for (int tries = 0; !is_done(); ++tries) {
    if (tries < 20) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(std::min(tries, 1000)));
    }
  }
}

bool mpi_is_running() {
  int has_started = 0;
  int has_ended = 0;
  MPI_Initialized(&has_started);
  MPI_Finalized(&has_ended);
  return has_started != 0 && has_ended == 0;
}

void require_threads() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (level < MPI_THREAD_MULTIPLE)
    fail(ErrorKind::usage,
         "Outcore calls MPI from several threads: it needs MPI_Init_thread() with MPI_THREAD_MULTIPLE");
}

/// Under a launcher whose protocol it does not speak, MPI starts each process as a world of its own.
void require_company() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size > 1) return;
  MPI_Finalize();
  fail(
      ErrorKind::usage,
      "this process was started as one of several, but its MPI ({}) finds no others, so the launcher belongs "
      "to another MPI. Start it with that library's own mpirun, or set OUTCORE_MPI=0 if each process has "
      "a job and outputs of its own",
      describe_mpi());
}

/// A rank that cannot tell who bound it to its cores follows the ranks that can.
void undo_default_binding_on_other_nodes(BindingOrigin own) {
  int origin = static_cast<int>(own);
  MPI_Allreduce(MPI_IN_PLACE, &origin, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  if (own == BindingOrigin::unknown && origin == static_cast<int>(BindingOrigin::launchers_default))
    take_launchers_cores();
}

}  // namespace

Communicator::Communicator(MPI_Comm given, bool ends_mpi) : ends_mpi_(ends_mpi) {
  MPI_Comm_dup(given, &control_);
  MPI_Comm_dup(given, &tiles_);
  MPI_Comm_set_errhandler(control_, MPI_ERRORS_ARE_FATAL);
  int index = 0;
  int count = 0;
  MPI_Comm_rank(control_, &index);
  MPI_Comm_size(control_, &count);
  set_place(index, count);
  set_neighbours(find_neighbours(*this));
}

Communicator::~Communicator() {
  if (!mpi_is_running()) return;
  MPI_Comm_free(&control_);
  MPI_Comm_free(&tiles_);
  if (ends_mpi_) MPI_Finalize();
}

void Communicator::check() const {
  const Clock::time_point now = Clock::now();
  if (now < next_check_.load()) return;
  next_check_ = now + std::chrono::milliseconds(20);
  // A probe that finds nothing makes MPI take in new messages, so a second probe may find one.
  for (int tries = 0; tries < 2; ++tries) {
    int has_failed = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, failed, control_, &has_failed, MPI_STATUS_IGNORE);
    if (has_failed != 0) throw PeerFailure();
  }
}

std::vector<std::string> Communicator::gather(std::string_view own) const { return exchange(own, in_step); }

std::vector<std::string> Communicator::gather_failures(std::string_view own) const {
  return exchange(own, failed);
}

std::vector<std::string> Communicator::exchange(std::string_view own, int tag) const {
  if (!mpi_is_running()) fail(ErrorKind::usage, "this runtime's MPI has been finalized");
  const std::string& text = *sent_texts_.emplace_back(std::make_unique<std::string>(own));
  for (int rank = 0; rank < count(); ++rank) {
    if (rank != index())
      MPI_Isend(text.data(), static_cast<int>(text.size()), MPI_BYTE, rank, tag, control_,
                &sends_.emplace_back());
  }
  std::vector<std::string> all;
  all.reserve(count());
  for (int rank = 0; rank < count(); ++rank) all.push_back(rank == index() ? text : receive(rank, tag));
  sleep_until([&] {
    int are_sent = 0;
    MPI_Testall(static_cast<int>(sends_.size()), sends_.data(), &are_sent, MPI_STATUSES_IGNORE);
    return are_sent != 0;
  });
  sends_.clear();
  sent_texts_.clear();
  return all;
}

// A failure stays in line until this rank has left the common order too. Then what came before it is void.
std::string Communicator::receive(int source, int tag) const {
  for (;;) {
    MPI_Status status{};
    sleep_until([&] {
      int has_come = 0;
      MPI_Iprobe(source, MPI_ANY_TAG, control_, &has_come, &status);
      return has_come != 0;
    });
    if (status.MPI_TAG == failed && tag == in_step) throw PeerFailure();
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    std::string text(size, ' ');
    MPI_Recv(text.data(), size, MPI_BYTE, source, status.MPI_TAG, control_, MPI_STATUS_IGNORE);
    if (status.MPI_TAG == tag) return text;
  }
}

std::shared_ptr<const Ranks> join_world() {
  const BindingOrigin binding = find_binding_origin();
  if (binding == BindingOrigin::launchers_default) take_launchers_cores();
  int level = MPI_THREAD_SINGLE;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  require_company();
  require_threads();
  undo_default_binding_on_other_nodes(binding);
  return std::make_shared<Communicator>(MPI_COMM_WORLD, true);
}

std::shared_ptr<const Ranks> join_communicator(int handle) {
  if (!mpi_is_running()) fail(ErrorKind::usage, "MPI is not running: call MPI_Init_thread() first");
  require_threads();
  MPI_Comm given = MPI_Comm_f2c(handle);
  int is_inter = 0;
  if (given == MPI_COMM_NULL || given == MPI_Comm{} || MPI_Comm_test_inter(given, &is_inter) != MPI_SUCCESS ||
      is_inter != 0)
    fail(ErrorKind::usage, "a runtime needs an intracommunicator, and this is none");
  return std::make_shared<Communicator>(given, false);
}

std::string describe_mpi() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string_view all = text.data();
  return std::string(all.substr(0, all.find_first_of(",\n")));
}

}  // namespace outcore
