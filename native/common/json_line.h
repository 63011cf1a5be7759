// One JSON object on one line. Names and texts are our own words, and need no escaping.
#pragma once

#include <concepts>
#include <cstdio>
#include <map>
#include <string>

namespace teecost {

class JsonLine {
 public:
  JsonLine& Add(const std::string& name, const std::string& text) {
    return Raw(name, '"' + text + '"');
  }
  JsonLine& Add(const std::string& name, std::integral auto number) {
    return Raw(name, std::to_string(number));
  }
  JsonLine& Add(const std::string& name, double number) {
    char text[32];
    std::snprintf(text, sizeof text, "%.9g", number);
    return Raw(name, text);
  }
  template <class T>
  JsonLine& Add(const std::string& name, const std::map<std::string, T>& values) {
    JsonLine inner;
    for (const auto& [key, value] : values) inner.Add(key, value);
    return Raw(name, inner.Text());
  }

  std::string Text() const { return '{' + fields_ + '}'; }
  void Print() const { std::puts(Text().c_str()); }

 private:
  JsonLine& Raw(const std::string& name, const std::string& value) {
    fields_.append(fields_.empty() ? "\"" : ", \"").append(name).append("\": ").append(value);
    return *this;
  }

  std::string fields_;
};

}  // namespace teecost
