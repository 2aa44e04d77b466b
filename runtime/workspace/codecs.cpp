#include "wire/codec.h"
#include "wire/image_messages.h"
#include "workspace/baseline.h"
#include "workspace/bases.h"
#include "workspace/file_changes.h"
#include "workspace/orders.h"

namespace sandboxd {

INSTANTIATE_CODEC(WorkerRequest);
INSTANTIATE_CODEC(WorkerReply);
INSTANTIATE_RECORD_CODEC(StoredPlan);
INSTANTIATE_RECORD_CODEC(WorkspaceRecord);
INSTANTIATE_RECORD_CODEC(BaseRecord);
INSTANTIATE_RECORD_CODEC(Baseline);
INSTANTIATE_RECORD_CODEC(ImageInfo);
INSTANTIATE_RECORD_CODEC(ChangedFiles);

}  // namespace sandboxd
