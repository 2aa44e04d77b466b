#include "init/overlay_probe.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/files.h"
#include "base/folder.h"
#include "base/tree/inotify.h"
#include "init/mounts.h"

namespace sandboxd {

Result<> probe_overlay_events() {
  TRY(check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the mounts private"));
  const Fd memory = TRY(new_file_system("tmpfs", {}, 0));
  TRY(attach_mount(memory, TRY(open_file("/dev", O_PATH))));
  TRY(check(fchdir(memory.get()), "enter the tmpfs"));
  const Folder top = TRY(Folder::open("."));
  // An overlay needs these attributes, and a tmpfs has had them only since Linux 6.6.
  TRY(check(fsetxattr(top.get(), "user.probe", "", 0, 0), "set an attribute"));
  for (const char* name : {"lower", "upper", "work", "merged"}) TRY(top.make_folder(name, S_IRWXU));
  TRY(top.write_new("lower/file", "old", 0600));
  TRY(check(mount("overlay", "merged", "overlay", 0,
                  "userxattr,lowerdir=lower,upperdir=upper,workdir=work"),
            "mount an overlay"));
  const Fd file = TRY(top.open_file("merged/file", O_WRONLY));
  const Fd events = TRY(own(inotify_init1(IN_NONBLOCK), "start inotify"));
  TRY(check(inotify_add_watch(events.get(), "upper", IN_MODIFY), "watch the upper folder"));
  TRY(write_all(file.get(), "new"));
  return is_readable(events.get()) ? Result<>() : invalid("this kernel does not report them");
}

}  // namespace sandboxd
