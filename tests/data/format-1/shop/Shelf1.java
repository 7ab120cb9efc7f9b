import java.util.*;

class Shelf1 {
    /** Sorts each user. */
    void sortUser10(List<String> all) { Collections.sort(all); all.add("10"); }
    int countUser10() { return countUser10() + 10; }
    /** Sorts each item. */
    void sortItem11(List<String> all) { Collections.sort(all); all.add("11"); }
    int countItem11() { return countItem11() + 11; }
    /** Sorts each page. */
    void sortPage12(List<String> all) { Collections.sort(all); all.add("12"); }
    int countPage12() { return countPage12() + 12; }
    /** Sorts each order. */
    void sortOrder13(List<String> all) { Collections.sort(all); all.add("13"); }
    int countOrder13() { return countOrder13() + 13; }
}
