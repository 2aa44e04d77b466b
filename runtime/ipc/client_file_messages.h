// Files that clients keep with a workspace, and the locks with which clients take turns.
#pragma once

#include "base/units.h"
#include "model/client_file.h"
#include "model/history.h"

namespace sandboxd {

// The reply is ClientFiles: the file with this id, if any workspace has one. With no id, it lists
// the files of all workspaces, without their content.
struct ReadClientFilesRequest {
  std::string id;
  RECORD(ReadClientFilesRequest, id)
};

struct ClientFiles {
  std::vector<ClientFile> files;
  RECORD(ClientFiles, files)
};

// The connection must hold the lock that is named by the file's id. The reply is Done, once the
// file and the entries would survive a kill.
struct SaveClientFileRequest {
  ClientFile file;
  // If set, it is an error if the file already exists.
  bool is_new = false;
  std::vector<JournalEntry> journal_entries;
  // If set, subscribers are told that the file waits for a person to answer this.
  std::string question;
  RECORD(SaveClientFileRequest, file, is_new, journal_entries, question)
};

// Takes or releases a named lock of a workspace. The reply is LockState. A lock is released when
// its connection closes, so a client that is killed holds none.
struct LockRequest {
  std::string workspace_id;
  std::string name;
  // What others are told about the holder.
  std::string label;
  Millis wait{0};
  bool release = false;
  RECORD(LockRequest, workspace_id, name, label, wait, release)
};

struct LockState {
  // Set if another connection has the lock, to the label that it gave.
  std::optional<std::string> other_holder;
  RECORD(LockState, other_holder)
};

}  // namespace sandboxd
