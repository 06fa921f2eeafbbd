#pragma once

#include <map>
#include <string>

#include "libs/json/json.h"

namespace trimtab::federation {

// What a MemberCluster says of a member.
struct Member {
  static Member Of(const json::Value& object);

  bool operator==(const Member&) const = default;

  std::string name;
  std::string uid;
  std::string labels;  // As a selector takes them.
  std::string hub;
  std::string cluster_id;
  bool ready = false;
  std::string last_contact;  // A timestamp; known only while it is not ready.
};

using Members = std::map<std::string, Member>;

}  // namespace trimtab::federation
