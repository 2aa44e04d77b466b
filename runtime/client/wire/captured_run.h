// The client library's public header. It is installed as wire/captured_run.h, the path that
// programs include.
#pragma once

#include "client/captured_run.h"
#include "client/report_json.h"
