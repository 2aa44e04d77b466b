#include "daemon/workspace.h"

namespace sandboxd {

Result<std::shared_ptr<Service>> Workspace::service_for(const CallRequest& request,
                                                        const Caller* caller, const Drive& drive) {
  const Lock lock(mutex_);
  if (!sandbox_)
    return fail(ErrorKind::conflict, cat("workspace ", id_, " was stopped meanwhile"), "try again");
  ServiceTable::Start start;
  if (request.start) {
    start = [&]() -> Result<std::shared_ptr<Service>> {
      FileChanges::Places places{.upper = TRY(Folder::open(folder_.upper())),
                                 .project_path = sandbox_->spec().view.project_path,
                                 .temporary = TRY(sandbox_->open_temporary_folder()),
                                 .originals = host_.bases.trees_of(record_.bases)};
      if (!record_.source.empty()) places.originals.push_back(record_.source);
      auto service = TRY(Service::start(
          {host_, sandbox_, caller != nullptr ? *caller : caller_, id_, std::move(places)},
          request.service, *request.start));
      TRY(drive(service->job()));
      return service;
    };
  }
  if (!request.service.empty())
    return services_.find_or_start(request.service, caller, request.restart, start);
  return start ? start() : nullptr;
}

std::shared_ptr<Sandbox> Workspace::lease(std::int64_t source_time) {
  std::shared_ptr<Sandbox> held{std::make_shared<std::shared_ptr<Sandbox>>(sandbox_),
                                sandbox_.get()};
  std::erase_if(leases_, [](const Lease& other) { return other.holder.expired(); });
  leases_.push_back({held, source_time});
  return held;
}

bool Workspace::busy() const {
  return std::ranges::any_of(leases_, [](const Lease& lease) { return !lease.holder.expired(); });
}

}  // namespace sandboxd
