// Numbering is bound by cache misses in the hash table. Strings are therefore looked up in batches,
// with the slots and then the stored text prefetched. Each thread fills a table of its own; the
// tables are then joined, and the final sort makes the result the same for any number of them.
#include "inputs/text_ids.hpp"

#include <atomic>
#include <charconv>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "core/random.hpp"

namespace fastfair::inputs {
namespace {

constexpr Offset pieces_per_round = 16;  // for each table, between two checks for Ctrl-C
constexpr Offset most_tables = 4;        // each may hold every string, and one thread joins them
constexpr int batch_size = 64;           // over twice as fast as single look-ups; 256 is no faster

template <class Word>
std::uint64_t load(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

std::uint32_t hash_of(std::string_view text) {
  const char* const bytes = text.data();
  const std::size_t size = text.size();
  std::uint64_t hash = size;
  if (size >= 8) {
    for (std::size_t at = 0; at + 8 < size; at += 8) {
      hash = random_bits(hash, load<std::uint64_t>(bytes + at));
    }
    return random_bits(hash, load<std::uint64_t>(bytes + size - 8)) >> 32;
  }
  for (const unsigned char byte : text) hash = hash << 8 | byte;
  return random_bits(0, hash) >> 32;
}

// Open addressing, at most half full. A string's code is its place in order of insertion.
class StringTable {
 public:
  Node size() const { return Node(starts_.size() - 1); }

  std::string_view operator[](Offset code) const {
    const Offset start = starts_[code];
    return {bytes_.data() + start, std::size_t(starts_[code + 1] - start)};
  }

  // Writes the code of strings[i] to codes[i] for i in [begin, end), adding the new ones.
  template <class Column>
  void look_up(const Column& strings, Offset begin, Offset end, Node* codes) {
    for (; begin < end; begin += batch_size) {
      if (2 * (std::size_t(size()) + batch_size) > slots_.size()) grow();
      const std::size_t mask = slots_.size() - 1;
      const int count = int(std::min<Offset>(batch_size, end - begin));
      Query batch[batch_size];
      for (int i = 0; i < count; ++i) {
        batch[i] = {strings[begin + i], hash_of(strings[begin + i])};
        __builtin_prefetch(&slots_[batch[i].hash & mask]);
      }
      std::size_t likely[batch_size];
      for (int i = 0; i < count; ++i) {
        std::size_t at = batch[i].hash & mask;
        while (slots_[at].hash != batch[i].hash && slots_[at].code >= 0) at = (at + 1) & mask;
        __builtin_prefetch(bytes_.data() + slots_[at].start);
        likely[i] = at;
      }
      for (int i = 0; i < count; ++i) {
        std::size_t at = likely[i];
        while (slots_[at].code >= 0 && !holds(slots_[at], batch[i])) at = (at + 1) & mask;
        if (slots_[at].code < 0) insert(slots_[at], batch[i]);
        codes[begin + i] = slots_[at].code;
      }
    }
  }

 private:
  struct Query {
    std::string_view text;
    std::uint32_t hash;
  };

  struct Slot {
    std::uint32_t hash = 0;
    Node code = -1;
    std::uint64_t start : 40 = 0;
    std::uint64_t length : 24 = 0;
  };

  bool holds(const Slot& slot, const Query& query) const {
    return slot.hash == query.hash &&
           query.text == std::string_view(bytes_.data() + slot.start, slot.length);
  }

  void insert(Slot& slot, const Query& query) {
    if (query.text.size() >> 24) throw std::invalid_argument("a field is longer than 16 MB");
    if (size() == std::numeric_limits<Node>::max()) throw std::invalid_argument("too many ids");
    slot = {query.hash, size(), bytes_.size(), query.text.size()};
    bytes_ += query.text;
    starts_.push_back(bytes_.size());
  }

  void grow() {
    std::vector<Slot> larger(2 * slots_.size());
    const std::size_t mask = larger.size() - 1;
    for (const Slot& slot : slots_) {
      if (slot.code < 0) continue;
      std::size_t at = slot.hash & mask;
      while (larger[at].code >= 0) at = (at + 1) & mask;
      larger[at] = slot;
    }
    slots_ = std::move(larger);
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16 * batch_size);
  std::string bytes_;
  std::vector<Offset> starts_{0};
};

// The first bytes that tell strings apart are compared as one number.
std::vector<Node> byte_order(const StringTable& table, const Team& team) {
  const Offset count = table.size();
  std::string_view shared = count ? table[0] : "";
  for (Offset code = 1; code < count; ++code) {
    shared = {shared.begin(), std::ranges::mismatch(shared, table[code]).in1};
  }
  std::vector<std::pair<std::uint64_t, Node>> items(count);
  const auto before = [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : table[a.second] < table[b.second];
  };
  team.for_chunks(count, strings_per_task, [&](Offset begin, Offset end, int) {
    for (Offset code = begin; code < end; ++code) {
      const std::string_view text = table[code].substr(shared.size());
      std::uint64_t key = 0;
      for (std::size_t at = 0; at < 8; ++at) {
        key = key << 8 | (at < text.size() ? std::uint8_t(text[at]) : 0);
      }
      items[code] = {key, Node(code)};
    }
    std::sort(items.begin() + begin, items.begin() + end, before);
  });
  for (Offset run = strings_per_task; run < count; run *= 2) {
    team.for_chunks(count, 2 * run, [&](Offset begin, Offset end, int) {
      const auto first = items.begin();
      std::inplace_merge(first + begin, first + std::min(end, begin + run), first + end, before);
    });
  }
  std::vector<Node> order(count);
  std::ranges::transform(items, order.begin(), [](const auto& item) { return item.second; });
  return order;
}

bool parse_plain_integer(std::string_view text, std::int64_t& number) {
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc{} && stop == end && (text.size() == 1 || text[text[0] == '-'] != '0');
}

// Starting threads would take longer than a small column does.
Team sized_for(Offset strings, const Team& team) {
  return {int(std::min<Offset>(team.threads, 1 + strings / strings_per_task)),
          team.check_interrupt};
}

}  // namespace

bool parse_plain_integers(std::span<const Strings> column, std::span<std::int64_t> numbers,
                          const Team& team) {
  std::atomic<bool> plain{true};
  sized_for(numbers.size(), team).for_each(column.size(), [&](Offset piece, int) {
    const Strings& strings = column[piece];
    for (Offset i = 0; i < strings.size() && plain.load(std::memory_order_relaxed); ++i) {
      if (!parse_plain_integer(strings[i], numbers[strings.first + i])) plain = false;
    }
  });
  return plain;
}

DistinctStrings number_strings(std::span<const Strings> column, std::span<Node> codes,
                               const Team& whole_team) {
  const Team team = sized_for(codes.size(), whole_team);
  const Offset pieces = column.size(), table_count = std::min<Offset>(team.threads, most_tables);
  const Offset round = pieces_per_round * table_count;
  std::vector<StringTable> tables(table_count);
  for (Offset first = 0; first < pieces; first += round) {
    team.for_each(table_count, [&](Offset table, int) {
      for (Offset at = first + table; at < std::min(pieces, first + round); at += table_count) {
        tables[table].look_up(column[at], 0, column[at].size(), codes.data() + column[at].first);
      }
    });
    team.check_interrupt();
  }

  // final_codes[t] maps the codes of table t, first to those of table 0 and then to ranks.
  std::vector<std::vector<Node>> final_codes(table_count);
  const Team alone{1, team.check_interrupt};
  for (Offset table = 1; table < table_count; ++table) {
    final_codes[table].resize(tables[table].size());
    alone.for_chunks(tables[table].size(), strings_per_task, [&](Offset begin, Offset end, int) {
      tables[0].look_up(tables[table], begin, end, final_codes[table].data());
    });
  }
  DistinctStrings distinct;
  final_codes[0].resize(tables[0].size());
  for (const Node code : byte_order(tables[0], team)) {
    final_codes[0][code] = Node(distinct.offsets.size() - 1);
    distinct.bytes += tables[0][code];
    distinct.offsets.push_back(distinct.bytes.size());
  }
  for (Offset table = 1; table < table_count; ++table) {
    for (Node& code : final_codes[table]) code = final_codes[0][code];
  }
  team.for_each(pieces, [&](Offset at, int) {
    for (Node& code : codes.subspan(column[at].first, column[at].size())) {
      code = final_codes[at % table_count][code];
    }
  });
  return distinct;
}

}  // namespace fastfair::inputs
